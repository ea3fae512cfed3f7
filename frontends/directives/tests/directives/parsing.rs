//! Valid directives.

use rex_directives::{Dialect, Parsed, attribute_directives, misspelling, parse};
use rex_ir::directives::syntax::{Expr, ExprKind, Subscript};
use rex_ir::directives::{
    Argument, Association, ClauseKind, EndDirective, Keyword, Leaf, Operator, Role,
};

use crate::{C, CXX, FIXED, FREE, OMP, diagnostics, directive, fold, locate, printed};

#[track_caller]
fn assert_prints(text: &str, dialect: Dialect, expected: &str) {
    assert_eq!(printed(&directive(text, dialect), dialect), expected);
    assert_eq!(diagnostics(text, dialect), [], "{text}");
}

/// An expression's structure, with what has none in angle brackets.
fn outline(expr: &Expr) -> String {
    let optional = |part: &Option<Expr>| part.as_ref().map(outline).unwrap_or_default();
    let subscript = |subscript: &Subscript| match subscript {
        Subscript::Index(index) => outline(index),
        Subscript::Section { lower, second, stride } => {
            [lower, second, stride].map(optional).join(":")
        }
    };
    match &expr.kind {
        ExprKind::Name(name) => name.clone(),
        ExprKind::CommonBlock(name) => format!("/{name}/"),
        ExprKind::Member { base, name } => format!("{}.{name}", outline(base)),
        ExprKind::Index { base, subscripts } => {
            let subscripts: Vec<_> = subscripts.iter().map(subscript).collect();
            format!("{}[{}]", outline(base), subscripts.join(","))
        }
        ExprKind::Other => format!("<{}>", expr.text),
    }
}

fn mapped(items: &str, dialect: Dialect) -> Vec<String> {
    let directive = directive(&format!("target map(to: {items})"), dialect);
    directive.items(ClauseKind::Map).map(outline).collect()
}

#[test]
fn standard_directives_print_as_written() {
    let c = [
        "target teams distribute parallel for simd collapse(2) num_teams(1: n) if(target: n > 0)",
        "target map(always, close, mapper(deep), iterator(int i = 0 : n : 2), tofrom: p[i][0:m])",
        "target enter data map(a) depend(out: omp_all_memory) nowait(late)",
        "target update to(present: (([n][m])a)[0:n][1]) device(device_num: 1)",
        "target uses_allocators(omp_default_mem_alloc, mine(traits)) defaultmap(none: scalar)",
        "parallel for schedule(monotonic, simd: dynamic, 4) reduction(task, +: a[0:n]) ordered(1)",
        "simd linear(val(i, j): 2) linear(k: val, step(4)) aligned(p, q: 64)",
        "for induction(step(s), *: x) lastprivate(conditional: y)",
        "ordered doacross(sink: i - 1, j)",
        "ordered doacross(source:)",
        "ordered depend(source)",
        "atomic compare capture weak fail(relaxed) acq_rel",
        "cancel for if(cancel: done)",
        "tile sizes(4, 4) apply(grid(1): unroll partial(2) apply(reverse))",
        "declare mapper(deep: struct vec v) map(v, v.data[0:v.n])",
        "declare reduction(min: struct p, long int: omp_out = c ? a : b, f()) initializer(g(&omp_priv))",
        "declare variant(fast) match(construct = {dispatch}) adjust_args(need_device_ptr: p)",
        "begin declare variant match(device = {isa(\"core-avx2\")})",
        "metadirective when(user = {condition(score(2): n > 4)}: parallel for) otherwise(simd)",
        "interop init(prefer_type(\"cuda\"), targetsync: object)",
        "depobj(objects[i]) update(inout)",
        "assume absent(target teams, for) holds(n % 8 == 0)",
        "error at(execution) severity(warning) message(\"a, b: (c\" \"d\")",
        "end declare target",
    ];
    let fortran = [
        "target teams distribute parallel do private(/work/, i) reduction(.neqv.: odd)",
        "task depend(iterator(integer(8) :: i = 1 : n), in: a(i)%b(:, 2))",
        "declare mapper(type(vec) :: v) map(v%data(1:v%n))",
        "declare reduction(.add.: real(kind=8)) combiner(omp_out = omp_out .add. omp_in)",
        "allocators allocate(align(64): a)",
        "end single copyprivate(a, b)",
        "end target teams distribute parallel do nowait",
        "end critical(lock)",
    ];
    c.iter().for_each(|text| assert_prints(text, C, text));
    c.iter().for_each(|text| assert_prints(text, CXX, text));
    fortran.iter().for_each(|text| assert_prints(text, FREE, text));
}

#[test]
fn other_spellings_mean_the_same() {
    assert_prints(
        "target_enter_data, map(storage:a) /* x */",
        C,
        "target enter data map(alloc: a)",
    );
    assert_prints("target exit data map(storage:a) // x", C, "target exit data map(release: a)");
    assert_prints(
        "target map(always close to:a),nowait",
        C,
        "target map(always, close, to: a) nowait",
    );
    assert_prints(
        "target uses_allocators(traits(t): a; b)",
        C,
        "target uses_allocators(traits(t): a) uses_allocators(b)",
    );
    assert_prints("metadirective default(simd)", C, "metadirective otherwise(simd)");
    assert_prints("parallel reduction(operator+: a)", CXX, "parallel reduction(+: a)");
    assert_prints(
        "TargetTeams DISTRIBUTE ParallelDo ! it's",
        FREE,
        "target teams distribute parallel do",
    );
    assert_prints("ENDDO NOWAIT", FREE, "end do nowait");
    assert_prints("do reduction(IAND: Mask)", FREE, "do reduction(iand: Mask)");
}

#[test]
fn blanks_mean_nothing_in_fixed_form() {
    assert_prints("PARAL LELDOORDEREDPRI VATE(I 1)", FIXED, "parallel do ordered private(I1)");
    assert_prints("END DO NO WAIT", FIXED, "end do nowait");
    assert_prints("ERRORMESSAGE('A B')", FIXED, "error message('A B')");
    let text = "DO PRI VATE( I 1 )";
    let parsed = directive(text, FIXED);
    assert_eq!(&text[parsed.clauses[0].span.range()], "PRI VATE( I 1 )");
    assert_eq!(&text[parsed.clauses[0].items().next().unwrap().span.range()], "I 1");
}

#[test]
fn a_separator_tells_taskloop_from_task_loop() {
    assert_eq!(directive("taskloop", FREE).leaves, [Leaf::Taskloop]);
    assert_eq!(directive("task loop", FREE).leaves, [Leaf::Task, Leaf::Loop]);
    assert_eq!(directive("task loop", FIXED).leaves, [Leaf::Taskloop]);
    assert_eq!(directive("task + loop", FIXED).leaves, [Leaf::Task, Leaf::Loop]);
}

#[test]
fn keywords_are_not_reserved() {
    assert_eq!(
        mapped("to, map, always, target, delete", CXX),
        ["to", "map", "always", "target", "delete"]
    );
    let parsed = directive("target map(from) if(parallel)", C);
    assert_eq!(parsed.clauses[0].keywords().count(), 0);
    assert_eq!(parsed.clauses[1].value().unwrap().text, "parallel");
}

#[test]
fn c_list_items_keep_their_structure() {
    assert_eq!(
        mapped(
            "a[:n][1:], s->p.q[i + 1], *p, (*p)[0:n], **q, a[0::2], a[c ? 1 : 2 : n], *(p + 1)",
            C
        ),
        [
            "a[:n:][<1>::]",
            "s.p.q[<i + 1>]",
            "p[<0>]",
            "p[<0>][<0>:n:]",
            "q[<0>][<0>]",
            "a[<0>::<2>]",
            "a[<c ? 1 : 2>:n:]",
            "<(p + 1)>[<0>]",
        ]
    );
    assert_eq!(mapped("a[i::n]", C), ["a[i::n]"]);
}

#[test]
fn cxx_names_hold_their_colons_and_commas() {
    assert_eq!(
        mapped("::g, ns::table<int, pair<a, b>>::data[0:n], this->x, this[:1], get<0>(t)", CXX),
        ["::g", "ns::table<int, pair<a, b>>::data[<0>:n:]", "this.x", "this[:<1>:]", "<get<0>(t)>"]
    );
    assert_eq!(mapped("a[i < n ? 0 : 1], b[j > (k)]", CXX).len(), 2);
}

#[test]
fn fortran_list_items_keep_their_structure() {
    assert_eq!(
        mapped("A, T%B(1:N, :)%c, /Blk/, a(::2), a(1::2), a(1:size(a, dim=1):2), s(1)(2:3)", FREE),
        [
            "a",
            "t.b[<1>:n:,::].c",
            "/blk/",
            "a[::<2>]",
            "a[<1>::<2>]",
            "a[<1>:<size(a, dim=1)>:<2>]",
            "s[<1>][<2>:<3>:]",
        ]
    );
}

#[test]
fn any_expression_is_one_value() {
    let c = [
        "(unsigned long) n * sizeof(struct s) / sizeof x",
        "(int)(long) -n + (T){1, 2}.a + (int) !x",
        "a ? b ? 1 : 2 : c ?: 3",
        "1e+3 > 0x1p-2f && c != ':' && *++p",
        "({ int t = n; t; })",
    ];
    let cxx = [
        "static_cast<std::size_t>(n) / std::max<int>(a, b)",
        "a < b and not is_same_v<T, U> or v.template size<2>() > 1'000",
        "[&](int x) { return x; }(2) + sizeof...(Ts) + int{3} + s.*m",
    ];
    let fortran = [
        "1.eq.n.and..not.done .or. .TRUE._4",
        "1.e5_dp * 2.d-3 ** -.5 /= real(z'ff', kind=8) + f()",
        "any([1, 2] == (/ (i, i = 1, 2) /)) .eqv. s // 'it''s' >= t",
    ];
    for (values, dialect) in [(&c[..], C), (&c, CXX), (&cxx, CXX), (&fortran, FREE)] {
        for value in values {
            let parsed = directive(&format!("parallel if(parallel: {value})"), dialect);
            assert_eq!(parsed.clauses[0].value().unwrap().text, *value);
        }
    }
}

#[test]
fn arguments_land_in_their_places() {
    let parsed =
        directive("target teams num_teams(2: 8) map(present, from: a) reduction(max: m)", C);
    let [teams, map, reduction] = parsed.clauses.as_slice() else { panic!() };
    assert!(
        matches!(teams.arguments.before.as_slice(), [Argument::Expr(lower)] if lower.text == "2")
    );
    assert_eq!(teams.value().unwrap().text, "8");
    assert_eq!(map.keywords().collect::<Vec<_>>(), [Keyword::Present, Keyword::From]);
    assert_eq!(reduction.arguments.operator(), Some(&Operator::Max));
    let linear = directive("simd linear(val(i, j): 2)", C);
    assert_eq!(linear.items(ClauseKind::Linear).map(outline).collect::<Vec<_>>(), ["i", "j"]);
}

#[test]
fn declarations_give_their_parts() {
    let parsed = directive("declare mapper(id: std::pair<int, int> p) map(p.first)", CXX);
    let mapper = parsed.declared_mapper().unwrap();
    assert_eq!(
        (mapper.name, mapper.ty, &*mapper.variable.name),
        (Some("id"), "std::pair<int, int>", "p")
    );
    let parsed = directive("declare mapper(DEFAULT: vec :: V) map(v)", FREE);
    let mapper = parsed.declared_mapper().unwrap();
    assert_eq!((mapper.name, mapper.ty, &*mapper.variable.name), (None, "vec", "v"));

    for text in [
        "declare reduction(+: map<K, V>, long: omp_out += omp_in) initializer(omp_priv = {0, 0})",
        "declare reduction(+: map<K, V>, long) combiner(omp_out += omp_in) initializer(omp_priv = {0, 0})",
    ] {
        let parsed = directive(text, CXX);
        let reduction = parsed.declared_reduction().unwrap();
        assert_eq!(
            (reduction.identifier, reduction.types),
            (&Operator::Add, vec!["map<K, V>", "long"])
        );
        assert_eq!(&text[reduction.combiner.span.range()], "omp_out += omp_in");
        assert_eq!(reduction.initializer.unwrap().text, "omp_priv = {0, 0}");
    }
}

#[test]
fn resolve_sees_every_expression_after_a_failure() {
    let parsed = directive("task if(a) depend(iterator(i = b : c : d), in: e) shared(f)", C);
    let mut seen = String::new();
    let resolved = parsed.resolve(&mut |expr, role| {
        seen += &if role == Role::Item { expr.text.to_uppercase() } else { expr.text.clone() };
        (expr.text != "a" && expr.text != "b").then_some(())
    });
    assert_eq!((resolved, seen.as_str()), (None, "abcdEF"));
}

#[test]
fn a_directive_knows_what_it_governs() {
    use {Association as A, EndDirective as E};
    for (text, association, end, loops) in [
        ("target teams", A::Block, E::Required, 0),
        ("target teams loop collapse(3)", A::Loop, E::Optional, 3),
        ("do collapse(2) ordered(3)", A::Loop, E::Optional, 3),
        ("do ordered", A::Loop, E::Optional, 1),
        ("tile sizes(4, 4)", A::Loop, E::Optional, 2),
        ("interchange", A::Loop, E::Optional, 2),
        ("target update to(a)", A::None, E::Forbidden, 0),
        ("ordered", A::Block, E::Required, 0),
        ("ordered doacross(source:)", A::None, E::Forbidden, 0),
        ("atomic update", A::Block, E::Optional, 0),
        ("atomic capture", A::Block, E::Required, 0),
        ("section", A::Separating, E::Forbidden, 0),
        ("declare target", A::Declaration, E::Forbidden, 0),
        ("begin metadirective", A::Block, E::Required, 0),
    ] {
        let parsed = directive(text, FREE);
        let found = (parsed.association(), parsed.end_directive(), parsed.loop_count(&mut fold));
        assert_eq!(found, (association, end, Ok(loops)), "{text}");
    }
    for text in ["do collapse(n)", "do collapse(0)", "do collapse(65)", "do collapse(2) ordered(1)"]
    {
        assert!(directive(text, FREE).loop_count(&mut fold).is_err(), "{text}");
    }
    let critical = directive("critical(A)", FREE);
    assert!(critical.is_ended_by(&directive("end critical(a)", FREE)));
    assert!(!critical.is_ended_by(&directive("end critical", FREE)));
}

#[test]
fn unknown_directives_pass_through() {
    for (text, dialect) in [
        ("", C),
        ("vendor @ ((", C),
        ("do", C),
        ("workshare", C),
        ("for", FREE),
        ("end vendor", FREE),
    ] {
        assert_eq!(parse(text, OMP, dialect, &locate), Ok(Parsed::Unknown), "{text}");
    }
    let help = |text| misspelling(text, OMP, C, &locate).and_then(|warning| warning.help);
    assert_eq!(help("taget teams").as_deref(), Some("did you mean `target`?"));
    assert_eq!(help("declare traget").as_deref(), Some("did you mean `declare target`?"));
    assert_eq!(help("vendor thing"), None);
}

#[test]
fn attributes_hold_directives() {
    let texts = |text: &'static str| {
        let found = attribute_directives(text, &locate).map_err(|error| error.message)?;
        Ok::<_, String>(found.into_iter().map(|each| &text[each.text]).collect::<Vec<_>>())
    };
    assert_eq!(texts("likely, omp::directive(target, map(a, b))").unwrap(), ["target, map(a, b)"]);
    assert_eq!(
        texts("omp :: sequence(directive(parallel), omp::sequence(omp::directive(for)))").unwrap(),
        ["parallel", "for"]
    );
    assert_eq!(texts("using omp: directive(simd)").unwrap(), ["simd"]);
    assert_eq!(texts("gnu::directive(x), directive(y)").unwrap(), [""; 0]);
    assert!(texts("omp::directiv(simd)").is_err());
}
