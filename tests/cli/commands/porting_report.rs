//! `rex-report.html`, and the parts of `rex-report.json` that it is made from.

use serde_json::json;

use crate::support::Tree;

const SOURCE: &str = "subroutine scale(a, b, n, s)
  integer :: n, i
  real :: a(n), b(n), s
  !$omp target enter data map(to: b(1:n))
  !$omp target teams distribute parallel do num_teams(n / 2) map(always, from: a)
  do i = 1, n
    a(i) = s * b(i) ! </pre><script>alert(1)</script>
  end do
  !$omp target
  a(1) = 0
  !$omp end target
end subroutine
";

#[test]
fn regions_are_shown_with_their_kernels_and_refusals_by_cause() {
    let misspelt = |clause| format!("!$omp target {clause}\nx = 1\n!$omp end target\nend\n");
    let tree = Tree::new(&[
        ("<img src=x>.f90", SOURCE),
        ("one.f90", &misspelt("nowiat")),
        ("two.f90", &misspelt("nowet")),
    ]);
    tree.rex(&["batch", "--html", "--arch", "sm_90"]).exits(1).says("rex-report.html");

    let file = &tree.report()["files"][0];
    let region = &file["regions"][1];
    assert_eq!([&region["line"], &region["end_line"]], [5, 8]);
    let transfers = region["transfers"].as_array().unwrap();
    assert!(transfers.contains(&json!({"item": "a", "kind": "from", "modifiers": ["always"]})));
    assert!(transfers.contains(&json!({"item": "s", "kind": "value", "modifiers": []})));
    assert_eq!(region["launch"]["axes"], json!([["i"]]));
    assert_eq!(region["launch"]["teams"].as_str().unwrap().replace(' ', ""), "n/2");

    let cuda = tree.read(&format!("rex-out/{}", file["cuda_file"].as_str().unwrap()));
    let [first, last] = [0, 1].map(|end| region["cuda_lines"][end].as_u64().unwrap() as usize);
    let kernel = Vec::from_iter(cuda.lines())[first - 1..last].join("\n");
    assert!(kernel.starts_with("// scale") && kernel.ends_with("\n}"), "{kernel}");
    assert_eq!(kernel.matches("__global__").count(), 1);

    let page = tree.read("rex-out/rex-report.html");
    let registers = format!("{} registers", region["resources"]["sm_90"]["registers"]);
    let name = region["kernel"].as_str().unwrap();
    for text in ["60%", "3 of 5 regions", name, &registers, "&lt;script&gt;alert(1)", "&lt;img"] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(page.matches("data-show=").count(), 1, "the two misspellings have one cause");
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!["<img", "<link", "url(", "http"].iter().any(|outside| page.contains(outside)));

    tree.rex(&["batch", "--emit", "sources"]).exits(1);
    assert!(!tree.path("rex-out/rex-report.html").exists(), "a stale report stays");
}
