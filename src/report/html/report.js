const [form, search, kind, cause, shown] =
  ["filters", "search", "status", "cause", "shown"].map((id) => document.getElementById(id));

const files = Array.from(document.querySelectorAll(".file"), (element) => ({
  element,
  rows: Array.from(element.querySelectorAll("details"), (row) => ({
    element: row,
    text: [element.firstChild, row.firstChild].map((it) => it.textContent).join(" ").toLowerCase(),
    kinds: row.dataset.kinds.split(" "),
    causes: row.dataset.causes.split(" "),
  })),
}));
const total = files.reduce((sum, file) => sum + file.rows.length, 0);

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const matches = (row) =>
    (!kind.value || row.kinds.includes(kind.value)) &&
    (!cause.value || row.causes.includes(cause.value)) &&
    words.every((word) => row.text.includes(word));
  let count = 0;
  for (const file of files) {
    const before = count;
    for (const row of file.rows) {
      const visible = matches(row);
      if (row.element.hidden === visible) row.element.hidden = !visible;
      count += visible;
    }
    file.element.hidden = count === before;
  }
  cause.hidden = !cause.value;
  shown.value = count === total ? "" : `${count} of ${total} rows`;
}

function showCause(index) {
  form.reset();
  cause.value = index;
  filter();
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
cause.addEventListener("click", () => showCause(""));
for (const link of document.querySelectorAll("[data-show]")) {
  link.addEventListener("click", () => showCause(link.dataset.show));
}
form.hidden = false;
filter();
