// The page is whole without this. It adds the search, and opens what a link points at.
const search = document.getElementById("search");
const marks = [...document.querySelectorAll("#strip a")].reverse();
const commits = [...document.querySelectorAll(".commit")];
let texts;

// What is known of the commit, without the labels that every commit has.
function textOf(commit) {
  const parts = commit.querySelectorAll(":scope > summary, .points, dd, .aside:not(.meaning)");
  return fold([commit.id, ...[...parts].map((part) => part.textContent)].join("\n"));
}

function fold(text) {
  return text.normalize().toLowerCase();
}

function filter() {
  texts ??= commits.map(textOf);
  const words = fold(search.value).split(/\s+/);
  const status = document.querySelector("[name=show]:checked").value;
  let shown = 0;
  commits.forEach((commit, place) => {
    const matches = words.every((word) => texts[place].includes(word));
    commit.hidden = !(matches && commit.classList.contains(status));
    marks[place].classList.toggle("dimmed", commit.hidden);
    shown += !commit.hidden;
  });
  const count = shown < commits.length ? `${shown} of ${commits.length}` : "";
  document.getElementById("count").textContent = count;
}

function reveal(id) {
  const target = document.getElementById(id);
  if (target?.localName !== "details") return;
  if (target.hidden) {
    search.value = "";
    document.querySelector("[name=show]").checked = true;
    filter();
  }
  target.open = true;
  target.scrollIntoView();
}

if (search) {
  search.hidden = false;
  document.getElementById("filters").addEventListener("input", filter);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
}
// A click on the link that is already current changes no hash.
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash.slice(1)));
window.addEventListener("hashchange", () => reveal(location.hash.slice(1)));
reveal(location.hash.slice(1));
