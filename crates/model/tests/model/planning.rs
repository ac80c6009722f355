//! Plans against a search that tries every argument in every state.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use vouchsafe_model::{Aim, Model, Move, Observer, Ordering, Reach, Role, Step, Thoroughness, Value};

use crate::read;

fn number(random: &mut Rng) -> &'static str {
    let all = [
        "i",
        "i + 1",
        "2",
        "0",
        "level",
        "len(Item)",
        "count(x in Item: x.v > i)",
        "min(i, level)",
        "(it == null ? 0 : it.v)",
        "(i & 1)",
        "len(range(0, i)[1..])",
    ];
    all[random.usize(..all.len())]
}

fn condition(random: &mut Rng, depth: u32) -> String {
    match random.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => ["it == null", "it is Big", "it != null && it.next == it", "it is Big && it.next is Big"]
            [random.usize(..4)]
        .to_owned(),
        1 => format!(
            "{}(x in {}: x.v == {})",
            ["any", "all"][random.usize(..2)],
            ["Item", "Big"][random.usize(..2)],
            number(random)
        ),
        2 => ["find(x in Item: x.v == i) == it", "any(x in Item: any(y in Item: x.v > i))", "any(y in Item: y.v > i)"]
            [random.usize(..3)]
        .to_owned(),
        3..6 => format!("{} {} {}", number(random), ["==", "<", ">=", "!="][random.usize(..4)], number(random)),
        6 => format!("!({})", condition(random, depth - 1)),
        lot => format!(
            "({}) {} ({})",
            condition(random, depth - 1),
            if lot == 7 { "&&" } else { "||" },
            condition(random, depth - 1)
        ),
    }
}

fn random_model(random: &mut Rng) -> String {
    let whens: String = (0..4).map(|it| format!("when w{it}: {} => rc == {it}\n", condition(random, 2))).collect();
    format!(
        "class Item {{ v: u8[0..3]; next: Item? }} class Big : Item {{}} init level: u8[0..2] = 0; scope 2 Item
         op add(i: u8[0..3], it: Item?) {{ call `` => {{ new Item {{ v: i, next: it }} }} }}
         op big(i: u8[0..3], it: Item?) {{ call `` => {{ new Big {{ v: i, next: it }} }} }}
         op raise() {{ call `` => {{ level += 1 }} }}
         op probe(i: u8[0..3], it: Item?) {{ call `` {whens} else => rc == 9 }}"
    )
}

/// The fewest calls that end in each outcome of the last operation.
fn shortest(model: &Model) -> BTreeMap<usize, usize> {
    let (mut level, mut seen, mut lengths) = (vec![model.initial.clone()], HashSet::new(), BTreeMap::new());
    for label in 1..=5 {
        for state in std::mem::take(&mut level) {
            let objects = Vec::from_iter(state.objects.iter().map(|it| Value::Object(it.id)).chain([Value::Null]));
            for (operation, number, object) in (0..4)
                .flat_map(|op| (0..4).map(move |it| (op, it)))
                .flat_map(|(op, it)| objects.iter().map(move |object| (op, it, object)))
            {
                let Ok(taken) =
                    model.take(&state, &Step { label, operation, arguments: vec![Value::Int(number), object.clone()] })
                else {
                    continue;
                };
                if operation == 3 {
                    lengths.entry(taken.outcome).or_insert(label as usize);
                } else if seen.insert(taken.after.clone()) {
                    level.push(taken.after);
                }
            }
        }
    }
    lengths
}

#[test]
fn plans_are_shortest_and_no_contradiction_is_false() {
    let (mut random, mut refuted, mut planned) = (Rng::with_seed(8), 0, 0);
    for _ in 0..40 {
        let text = random_model(&mut random);
        let model = read(&text).unwrap();
        let (plan, lengths) = (model.plan().unwrap(), shortest(&model));
        for outcome in 0..5 {
            let own = plan
                .objectives
                .iter()
                .zip(&plan.reach)
                .filter(|(it, _)| (it.operation, it.aim, it.is_situated) == (3, Aim::Outcome(outcome), false));
            let length = own
                .filter_map(
                    |(_, reach)| if let Reach::Planned(it) = reach { Some(&plan.sequences[*it].steps) } else { None },
                )
                .map(Vec::len)
                .min();
            assert_eq!(length, lengths.get(&outcome).copied(), "outcome {outcome} of {text}");
        }
        // Planning asks the solver only about what it has not met soon, which would hide most false proofs.
        for (objective, reach) in model.contradictions().into_iter().map(|it| (&plan.objectives[it], plan.reach[it])) {
            assert_eq!(reach, Reach::Contradictory, "{} of {text}", objective.name);
            refuted += 1;
        }
        planned += plan.sequences.len();
    }
    assert!(refuted > 500 && planned > 500, "{refuted} {planned}");
}

#[test]
fn a_deep_objective_is_reached_and_the_ordering_follows_from_the_updates() {
    let model = read(
        "init items: seq<u8>[0..40] = []
         class Session {}
         op open(out s: Session) { call `` => { s = new Session {} } }
         op close(s: Session) { call `` => { delete s } }
         op push(s: Session, x: u8) { call `` when full: len(items) == 40 => rc == 1 else => rc == 0 { items += [x] } }
         op size() { call `` => rc == len(items) }",
    )
    .unwrap();
    let (plan, mut observer) = (model.plan().unwrap(), Observer::new(&model));
    let Reach::Planned(full) = plan.reach[plan.objectives.iter().position(|it| it.name == "push_full").unwrap()] else {
        panic!()
    };
    assert_eq!(plan.sequences[full].steps.len(), 42);
    let all = Vec::from_iter(plan.sequences.iter().map(|it| Vec::from_iter(it.steps.iter().cloned().map(Move::from))));
    all.iter().for_each(|moves| observer.study(moves));
    let ordering =
        Ordering::of(4, &Vec::from_iter(all.iter().map(|it| observer.scenario(it, Thoroughness::Full).unwrap())));
    let used = |role| Vec::from_iter(ordering.uses.iter().filter(|it| (it.0, it.1) == (2, role)).map(|it| it.2));
    assert_eq!([Role::SetUp, Role::Verification, Role::CleanUp].map(used), [vec![0, 2], vec![3], vec![1]]);
    assert_eq!(ordering.circular_verification, [[3]]);
}
