// Shows one pair of answers at a time. Text enters the page only as text nodes.

const CONTROL_CODES = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g;
const RESULTS = new Map([
  [true, { tone: "passed", word: "Pass" }],
  [false, { tone: "blocked", word: "Fail" }],
  [null, { tone: "incomplete", word: "Ungraded" }],
]);
// Each is given one assertion's grade in the baseline and in the candidate. Either may be missing.
const PAIR_FILTERS = {
  all: () => true,
  worse: (before, after) => before?.passed === true && after?.passed === false,
  better: (before, after) => before?.passed === false && after?.passed === true,
  failing: (before, after) => after?.passed === false,
  ungraded: (...grades) => grades.some((grade) => grade?.passed === null),
  split: (...grades) => grades.some((grade) => [true, false].every((side) => grade?.votes?.some((vote) => vote[1] === side))),
};

const printable = (text) => text.replace(/\r(?=\n|$)/g, "").replace(CONTROL_CODES, "\ufffd");

function counted(results) {
  const counts = [...RESULTS].map(([result, { word }]) => [results.filter((each) => each === result).length, word]);
  return counts.flatMap(([number, word]) => (number ? `${number} ${word.toLowerCase()}` : [])).join(", ");
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? printable(child) : child)));
  return made;
}

function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

function highlighted(text, graded) {
  // Spans count code points, while a string's own indices count UTF-16 units.
  const letters = Array.from(text);
  const spans = graded.flatMap(({ grade, assertion }) =>
    (grade.spans ?? []).map(([start, end]) => ({ start, end, passed: grade.passed, name: assertion.text })),
  );
  const cuts = [...new Set([0, letters.length, ...spans.flatMap((span) => [span.start, span.end])])].sort((a, b) => a - b);
  const box = element("div", "text");
  cuts.slice(1).forEach((end, index) => {
    const piece = letters.slice(cuts[index], end).join("");
    const over = spans.filter((span) => span.start < end && span.end >= end);
    if (!over.length) return box.append(printable(piece));
    const mark = element("mark", RESULTS.get(over.every((span) => span.passed)).tone, piece);
    mark.title = printable(over.map((span) => `${RESULTS.get(span.passed).word}: ${span.name}`).join("\n"));
    box.append(mark);
  });
  return box;
}

function votesByJudge(votes) {
  return [...new Set(votes.map(([judge]) => judge))].map((judge) => {
    const cast = votes.filter(([name]) => name === judge).map(([, vote]) => vote);
    return `${judge}: ${counted(cast)}`;
  });
}

function gradeItem({ grade, assertion }) {
  const { tone, word } = RESULTS.get(grade.passed);
  const scores = (grade.scores ?? []).map(([name, score]) => `${name} ${+score.toFixed(1)}/${assertion.scale}`);
  if (scores.length) scores.push(`needs a mean of ${assertion.threshold}`);
  const chips = [scores, votesByJudge(grade.votes ?? [])].map(
    (texts) => texts.length && element("div", "chips", ...texts.map((text) => element("span", "", text))),
  );
  const result = element("span", "finding", icon(tone), word);
  return element("li", tone, result, element("span", "", assertion.text), element("small", "", grade.reason), ...chips);
}

function answerCard(arm, answer, assertions, chosen) {
  const title = element("h4", "", arm);
  if (!answer) return element("article", "answer", element("header", "", title), element("p", "quiet", "Not answered."));
  title.append(element("small", "", counted(answer.grades.map((grade) => grade.passed))));
  const graded = chosen.map((index) => ({ grade: answer.grades[index], assertion: assertions[index] }));
  return element(
    "article",
    "answer",
    element("header", "", title, element("small", "", answer.facts)),
    element("div", "", answer.fault && element("p", "fault", answer.fault), highlighted(answer.text, graded)),
    element("ul", "grades", ...graded.map(gradeItem)),
  );
}

function promptCard({ id, prompt, context, files }, repeat) {
  return element(
    "div",
    "prompt",
    element("small", "", `Prompt ${id}, repeat ${repeat}`),
    element("div", "text", prompt),
    context && element("small", "text", `Context: ${context}`),
    files.length && element("small", "", `Files: ${files.join(", ")}`),
  );
}

function pairsOf(cases, { prompt, assertion, show }) {
  return cases.flatMap((each, position) => {
    if (prompt && position !== +prompt) return [];
    const chosen = [...each.assertions.keys()].filter((at) => !assertion || each.assertions[at].number === +assertion);
    const byRepeat = [];
    each.answers.forEach((answers, arm) => {
      for (const answer of answers) (byRepeat[answer.repeat] ??= [null, null])[arm] = answer;
    });
    return byRepeat
      .map((answers, repeat) => ({ of: each, answers, repeat, chosen }))
      .filter(({ answers }) => chosen.some((at) => PAIR_FILTERS[show](...answers.map((answer) => answer?.grades[at]))));
  });
}

// Fills `root`, and returns a function that shows one prompt's answers.
function buildViewer(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  root.append(document.getElementById("viewer").content.cloneNode(true));
  const control = (name) => root.querySelector(`[name=${name}]`);
  const [prompt, assertion, show] = ["prompt", "assertion", "show"].map(control);
  data.cases.forEach((each, at) => prompt.add(new Option(printable(`${each.id}: ${each.prompt.slice(0, 70)}`), at)));
  data.labels.forEach((label, at) => assertion.add(new Option(printable(`${at + 1}. ${label}`), at + 1)));
  let pairs = [];
  let position = 0;

  function turnTo(wanted) {
    position = (wanted + pairs.length) % pairs.length || 0;
    const pair = pairs[position];
    root.querySelector("[role=status]").textContent = pair ? `${position + 1} of ${pairs.length}` : "none";
    const cards = pair?.answers.map((answer, arm) => answerCard(data.arms[arm], answer, pair.of.assertions, pair.chosen));
    const parts = pair ? [promptCard(pair.of, pair.repeat), ...cards] : [element("p", "quiet", "No answers match.")];
    root.querySelector(".pair").replaceChildren(...parts);
  }

  function filter() {
    pairs = pairsOf(data.cases, { prompt: prompt.value, assertion: assertion.value, show: show.value });
    turnTo(0);
  }

  root.addEventListener("change", filter);
  control("previous").addEventListener("click", () => turnTo(position - 1));
  control("next").addEventListener("click", () => turnTo(position + 1));
  root.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (step && isPlain && !event.target.matches("select")) turnTo(position + step);
  });
  filter();
  return (wantedPrompt, wantedAssertion) => {
    [prompt.value, assertion.value, show.value] = [wantedPrompt, wantedAssertion, "all"];
    filter();
    root.focus({ preventScroll: true });
    root.scrollIntoView();
  };
}
