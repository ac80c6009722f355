use vouchsafe_model::{Step, Value};

use crate::read;

const TREE: &str = "
abstract class Node { parent: Dir?; name: text }
class Dir : Node { children: set<Node> = inverse(parent) }
class File : Node { data: bytes[0..4] }
class Lock { file: File }
init root = Dir { parent: null, name: \"\" }
init f = File { parent: root, name: \"f\", data: [1, 2] }
init log: seq<int> = [3, 1, 2]
";

#[test]
fn expressions_have_their_values() {
    for truth in [
        "len(root.children) == 1 && f in root.children && depth(f) == 1 && !(root is File)",
        "f.data[1..] == [2] && f.data[5..] == [] && f.data[..1][0] == 1",
        "overwrite(f.data, 3, [9]) == [1, 2, 0, 9] && resize(f.data, 1) == [1]",
        "sort(log) == [1, 2, 3] && log + [1] - [3] == [1, 2, 1] && range(1, LIMIT) == [1, 2]",
        "sum(x in log: x * x) == 14 && count(x in log: x > 1) == 2 && map(x in filter(x in log: x < 3): -x) == [-1, -2]",
        "join(sort(map(n in Node: n.name + \"!\")), \",\") == \"!,f!\" && \"ab\" < \"b\"",
        "(find(n in Node: n.name == \"g\") ?? root) == root && all(n in Lock: false) && !any(n in Lock: true)",
        "-7 / 2 == -3 && -7 % 2 == -1 && (1 << 70) >> 69 == 2 && min(1, 2) + max(1, 2) == (~0 & 3)",
    ] {
        let model = read(&format!("{TREE} op o() {{ call `` when yes: {truth} => {{}} else => {{}} }}")).unwrap();
        let taken = model.take(&model.initial, &Step { label: 1, operation: 0, arguments: Vec::new() });
        assert_eq!(taken.map(|it| it.outcome), Ok(0), "{truth}");
    }
}

#[test]
fn deleting_clears_references_and_takes_dependants_along() {
    let updates = "let d = new Dir { parent: root, name: \"d\" }; f.parent = d; let g = new File { parent: d, name: \"g\", data: [] }; new Lock { file: g }; delete g; delete d";
    let model = read(&format!("{TREE} op o() {{ call `` => {{ {updates} }} }}")).unwrap();
    let after = model.take(&model.initial, &Step { label: 1, operation: 0, arguments: Vec::new() }).unwrap().after;
    assert_eq!(Vec::from_iter(after.objects.iter().map(|it| &it.values[0])), [&Value::Null, &Value::Null]);
}

#[test]
fn errors_point_into_the_model() {
    for (text, error) in [
        ("op o() { call `f(${x})` => {} }", "m:9:20: `x` is not declared"),
        ("op o(n: Node) { call `` when a: n.size > 0 => {} else => {} }", "m:9:35: Node has no field `size`"),
        ("op o(n: Nod) { call `` => {} }", "m:9:9: no type is named `Nod`"),
        ("op o(s: text) { call `` => {} }", "m:9:9: a parameter needs a range"),
        ("op o(i: u8) { call `` when a: i => {} else => {} }", "m:9:31: this is an integer, where bool is needed"),
        ("op o(i: u8) { call `` when a: i > 1 => {} }", "m:9:4: this operation has no normal flow"),
        ("op o() { call `` => len(log) == 3 }", "m:9:21: this checks nothing that the call gives"),
        ("op o() { call `` => { new Dir { name: \"\" } } }", "m:9:23: this gives no value for `parent`"),
        ("op o() { call `` => { root.children = [] } }", "m:9:23: an inverse follows from the other field"),
        ("fn r(n: Node) = r(n)", "m:9:17: `r` is used before its end"),
        ("rules r() { use r() } op o() { use r() }", "m:9:17: these rules use themselves"),
        ("class File {}", "m:9:7: `File` is declared twice"),
        ("op o() { call `` => {} } fault x: f return 1 during p => as usual", "m:9:53: no operation is named `p`"),
        ("op o() { call `` => {}", "m:9:8: this `{` is never closed"),
    ] {
        let said = read(&format!("{TREE}{text}")).err().unwrap_or_default();
        assert!(said.starts_with(error), "{text}: {said}");
    }
}

#[test]
fn a_mistake_comes_with_the_calls_that_show_it() {
    let text = format!(
        "{TREE} op cut() {{ call `` => {{ f.parent = null }} }} op o() {{ call `${{f.parent.name}}` => {{ log += [1] }} }}"
    );
    let problem = read(&text).unwrap().plan().err().unwrap();
    assert_eq!(
        (problem.span.of(&text), &problem.message[..]),
        ("f.parent", "this is null, in the last of these calls: cut(); o()")
    );
}

#[test]
fn no_damage_to_a_model_causes_a_panic() {
    let (whole, mut random) = (include_str!("../../../../examples/vault/vault.model"), fastrand::Rng::with_seed(1));
    let (whole, mut accepted) =
        (whole.replace("VAULT_TRIES", "3").replace("VAULT_RECORDS", "2").replace("> VAULT_RECORD_SIZE", "> 9"), 0);
    let words = Vec::from_iter(whole.split_inclusive([' ', '(', ')', '.', '`']));
    for _ in 0..3000 {
        let mut damaged = words.clone();
        damaged[random.usize(..words.len())] = ["", "é", words[random.usize(..words.len())]][random.usize(..3)];
        accepted += usize::from(read(&damaged.concat()).is_ok());
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}
