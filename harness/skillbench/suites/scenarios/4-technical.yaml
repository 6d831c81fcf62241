# One-line answers for a developer.
id: http-status
category: technical
difficulty: easy
importance: 2
budget: 0.005
prompt: Which HTTP status code means that a page was not found? Reply with the number only.
check: return /\b404\b/.test(output);
---
id: sql-count
category: technical
difficulty: medium
importance: 3
budget: 0.005
prompt: Write a SQL query that counts all rows of the table invoices. Reply with the query only.
assertions:
  - id: counts-the-rows
    type: regex
    pattern: '(?i)select\s+count\s*\(\s*(\*|1)\s*\)(\s+(as\s+)?\w+)?\s+from\s+\W?invoices\b'
---
id: new-branch
category: technical
difficulty: medium
importance: 3
budget: 0.005
prompt: Give one git command that creates the branch hotfix and switches to it. Reply with the command only.
check: return /git (checkout -b|switch (-c|--create)) hotfix\b/.test(output);
---
id: python-slice
category: technical
difficulty: hard
importance: 2
budget: 0.005
prompt: In Python, what is the value of "warehouse"[2:5]? Reply with the value only.
check: return /\breh\b/.test(output);
