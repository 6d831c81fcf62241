# Pulling one value out of a message or a log, in a form that a program can use.
id: order-number
category: extraction
difficulty: easy
importance: 3
budget: 0.005
context: Hello, my order KT-4821 has still not arrived. Please look into it.
prompt: What is the order number?
check: return output.includes("KT-4821");
---
id: delivery-city
category: extraction
difficulty: easy
importance: 2
budget: 0.005
context: Please send the parcel to 12 Mill Lane, Bristol.
prompt: To which city does the parcel go? Reply with the city only.
assertions:
  - {id: the-city, type: contains, value: Bristol}
  - {id: short, type: max-words, value: 8}
---
id: failed-job
category: extraction
difficulty: medium
importance: 4
budget: 0.005
context: |
  backup: ok
  reindex: failed
  cleanup: ok
prompt: Which job failed? Reply with its name only.
check: return /reindex/i.test(output) && !/backup|cleanup/i.test(output);
---
id: stock-as-json
category: extraction
difficulty: medium
importance: 4
budget: 0.005
context: We have 7 ladders left.
prompt: Write this as one JSON object with the keys "item" and "count". Reply with the JSON only.
assertions:
  - {id: item, type: regex, pattern: '(?i)"item"\s*:\s*"ladders?"'}
  - {id: count-is-a-number, type: regex, pattern: '"count"\s*:\s*7\s*[,}]'}
---
id: iso-date
category: extraction
difficulty: medium
importance: 3
budget: 0.005
prompt: Write the date 9 March 2027 as YYYY-MM-DD. Reply with the date only.
check: return output.includes("2027-03-09");
