//! Which operations the tests of each rely on, and an order in which none is relied on before it is tested.

use std::collections::BTreeSet;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::scenario::{Item, Scenario};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    SetUp,
    Verification,
    CleanUp,
}

pub struct Ordering {
    /// The operation under test, the role, and the operation in that role.
    pub uses: BTreeSet<(usize, Role, usize)>,
    /// All operations, each after those that it relies on. Those of one group rely on each other.
    pub groups: Vec<Vec<usize>>,
    /// Operations that verify each other or themselves, so that matching faults in them could go unseen.
    pub circular_verification: Vec<Vec<usize>>,
}

impl Ordering {
    pub fn of<'a>(operations: usize, scenarios: impl IntoIterator<Item = &'a Scenario>) -> Self {
        let mut uses = BTreeSet::new();
        for scenario in scenarios {
            for (role, items) in [
                (Role::SetUp, &scenario.set_up),
                (Role::Verification, &scenario.verification),
                (Role::CleanUp, &scenario.clean_up),
            ] {
                uses.extend(
                    items
                        .iter()
                        .flat_map(Item::calls)
                        .map(|call| (scenario.call().step.operation, role, call.step.operation)),
                );
            }
        }
        let components = |roles: &[Role]| {
            let mut graph = DiGraphMap::<usize, ()>::new();
            (0..operations).for_each(|operation| _ = graph.add_node(operation));
            graph.extend(uses.iter().filter(|it| roles.contains(&it.1)).map(|it| (it.0, it.2)));
            tarjan_scc(&graph)
        };
        // No verdict but a failure rests on clean-up.
        let (mut groups, by_set_up) = (components(&[Role::SetUp, Role::Verification]), components(&[Role::SetUp]));
        groups
            .iter_mut()
            .for_each(|group| group.sort_by_key(|it| (by_set_up.iter().position(|own| own.contains(it)), *it)));
        let mut circular_verification = components(&[Role::Verification]);
        circular_verification
            .retain(|group| group.len() > 1 || uses.contains(&(group[0], Role::Verification, group[0])));
        circular_verification.iter_mut().for_each(|group| group.sort_unstable());
        Self { uses, groups, circular_verification }
    }
}
