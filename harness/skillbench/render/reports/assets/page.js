// The theme, the filters on skills, and the links between the plot, the grids and the answers.

function setUpTheme() {
  const button = document.getElementById("theme");
  const themes = ["auto", "light", "dark"];
  let at = 0;
  button.hidden = false;
  button.addEventListener("click", () => {
    at = (at + 1) % themes.length;
    document.documentElement.dataset.theme = themes[at];
    button.textContent = `Theme: ${themes[at]}`;
  });
}

function setUpFilters(filters) {
  const search = document.getElementById("search");
  const choices = [...filters.querySelectorAll("button")];
  let status = "";

  function apply() {
    const wanted = search.value.trim().toLowerCase();
    for (const each of document.querySelectorAll("[data-status]")) {
      each.hidden = !(each.dataset.name.toLowerCase().includes(wanted) && (!status || each.dataset.status === status));
    }
    for (const choice of choices) choice.setAttribute("aria-pressed", choice.value === status);
    const [shown, all] = [".skill:not([hidden])", ".skill"].map((query) => document.querySelectorAll(query).length);
    document.getElementById("matches").textContent = shown === all ? "" : `Showing ${shown} of ${all} ${filters.dataset.noun}.`;
  }

  filters.hidden = false;
  search.addEventListener("input", apply);
  for (const choice of choices) {
    choice.addEventListener("click", () => {
      status = choice.value;
      apply();
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });
}

function setUpSkill(skill) {
  const answers = skill.querySelector(".answers");
  if (!answers) return;
  let showAnswers;
  const viewer = () => (showAnswers ??= buildViewer(answers));
  if (skill.open) viewer();
  skill.addEventListener("toggle", () => skill.open && viewer());
  skill.querySelector(".grid").addEventListener("click", ({ target }) => {
    const row = target.closest("[data-prompt]");
    if (row) viewer()(row.dataset.prompt, target.closest("[data-assertion]")?.dataset.assertion ?? "");
  });
}

function openSkill(hash) {
  const skill = document.getElementById(hash.slice(1));
  if (!skill?.matches(".skill")) return;
  skill.open = true;
  skill.scrollIntoView();
}

setUpTheme();
document.querySelectorAll("#filters").forEach(setUpFilters);
document.querySelectorAll(".skill").forEach(setUpSkill);
document.querySelectorAll("a.line").forEach((link) => link.addEventListener("click", () => openSkill(link.hash)));
addEventListener("hashchange", () => openSkill(location.hash));
openSkill(location.hash);
