# Small sums and comparisons from everyday office work.
id: basket-total
category: reasoning
difficulty: medium
importance: 4
budget: 0.005
prompt: A notebook costs 6 euros. What do 4 notebooks cost? Reply with the number only.
check: return /\b24\b/.test(output);
---
id: cheapest-plan
category: reasoning
difficulty: medium
importance: 3
budget: 0.005
context:
  Cedar plan: 19 euros a month
  Maple plan: 12 euros a month
  Birch plan: 25 euros a month
prompt: Which plan is the cheapest? Reply with its name only.
check: return /maple/i.test(output) && !/cedar|birch/i.test(output);
---
id: meeting-end
category: reasoning
difficulty: hard
importance: 3
budget: 0.005
prompt: A meeting starts at 10:40 and lasts 95 minutes. When does it end? Reply with the time only.
check: return /\b12[:.]15/.test(output);
