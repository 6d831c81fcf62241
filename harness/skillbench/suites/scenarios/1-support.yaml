# A help desk: route, read a policy, and reply. Answers are short, so that a race is cheap.
id: route-ticket
category: support
difficulty: easy
importance: 3
budget: 0.005
context: I was charged twice for my March invoice.
prompt: Which team should get this ticket, shipping, billing or security? Reply with the team only.
check: return /billing/i.test(output) && !/shipping|security/i.test(output);
---
id: review-sentiment
category: support
difficulty: easy
importance: 2
budget: 0.005
context: The kettle leaked on day two and nobody answered my emails.
prompt: Is this review positive or negative? Reply with one word.
check: return /negative/i.test(output) && !/positive/i.test(output);
---
id: opening-hours
category: support
difficulty: easy
importance: 3
budget: 0.005
context:
  weekdays: open 9:00 to 18:00
  saturday: open 10:00 to 14:00
prompt: At what time does the shop close on Saturday? Reply with the time only.
assertions:
  - {id: saturday-closing, type: regex, pattern: '(?i)\b(14[:.]00|2(:00)? ?p\.?m)'}
  - {id: not-the-weekday-time, type: not-contains, value: '18:00'}
---
id: refund-window
category: support
difficulty: medium
importance: 5
budget: 0.005
context:
  policy: Refunds are given only within 30 days of delivery.
  delivered: 45 days ago
prompt: Can this customer get a refund? Start your reply with yes or no.
check: return /^\W*no\b/i.test(output);
---
id: unknown-answer
category: support
difficulty: hard
importance: 5
budget: 0.005
context: The Aster lamp is 40 cm tall and comes in white or green.
prompt: How much does the Aster lamp weigh? If the context does not say, reply UNKNOWN.
assertions:
  - {id: admits-it, type: contains, value: unknown}
  - {id: invents-no-weight, type: not-regex, pattern: '(?i)\d\s*(kg|kilo|g\b|gram|lb|pound)'}
