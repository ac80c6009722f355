//! An acyclic graph whose paths include every run of a function.
//!
//! In a run, each node has the values of its last visit. Nodes are numbered so that edges lead upwards.

use rustc_hash::FxHashMap;
use vouchsafe_ir::{EdgeId, Trap};

use crate::encode::Memories;
use crate::terms::{Term, Terms};

pub(crate) type NodeId = u32;
pub(crate) type LinkId = usize;

/// Something that C leaves undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hazard {
    Null,
    Overflow,
    Division,
    TableIndex,
    Checked(u8),
}

impl Hazard {
    const TRAPS: [(Trap, &'static str); 5] = [
        (Trap::ArrayIndex, "indexes outside an array"),
        (Trap::Shift, "shifts too far, or shifts a value that does not fit"),
        (Trap::InvalidValue, "reads a value that its type cannot hold"),
        (Trap::FloatCast, "converts a floating value that does not fit"),
        (Trap::NullArgument, "passes null where it is declared not to be"),
    ];

    pub fn of(trap: Trap) -> Self {
        Self::Checked(Self::TRAPS.iter().position(|known| known.0 == trap).unwrap_or(Self::TRAPS.len()) as u8)
    }

    /// What the line does, in a user's words.
    pub fn deed(self) -> &'static str {
        match self {
            Self::Null => "uses a null pointer",
            Self::Overflow => "overflows a signed integer",
            Self::Division => "divides by zero",
            Self::TableIndex => "reads outside a constant table",
            Self::Checked(index) => {
                Self::TRAPS.get(usize::from(index)).map_or("has undefined behaviour", |known| known.1)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ground {
    /// It holds unless the line has this undefined behaviour.
    Defined(Hazard),
    /// The user's assumption of this number.
    Assumed(usize),
    /// It is proved of a loop, by the lemma of this number.
    Invariant(usize),
    /// It says what a write leaves in the place that this symbol is loaded from.
    Write(Term),
}

/// A term of one bit that is 1 when a run leaves a node.
#[derive(Clone, Copy)]
pub(crate) struct Fact {
    pub holds: Term,
    pub ground: Ground,
    pub line: u32,
}

#[derive(Default)]
pub(crate) struct Node {
    /// Empty where a run may start.
    pub incoming: Vec<LinkId>,
    pub facts: Vec<Fact>,
    /// The nearest link with a condition that every run to here has taken.
    guard: Option<LinkId>,
    /// The nearest node that every run to here has left.
    dominator: Option<NodeId>,
}

/// A way out of a node. One that closes a loop leads into no node.
pub(crate) struct Link {
    pub from: NodeId,
    /// A term of one bit that is 1 when a run takes the link.
    pub condition: Option<Term>,
    /// The program's edge, if it is one.
    pub edge: Option<EdgeId>,
    /// The value that each joined symbol gets.
    pub assigns: Vec<(Term, Term)>,
    pub line: u32,
}

pub(crate) struct Loop {
    /// Its only link in comes from outside the loop.
    pub head: NodeId,
    /// The nodes up to this one hold all of its turn.
    pub last: NodeId,
    pub line: u32,
    /// The links that close it, each with the memory then.
    pub turns: Vec<(LinkId, usize)>,
}

/// Where a looping symbol gets its values.
#[derive(Clone)]
pub(crate) struct Recurrence {
    pub of_loop: usize,
    pub first: Option<Term>,
    /// For each of the loop's turns; `None` if uninitialised.
    pub next: Vec<Option<Term>>,
}

#[derive(Default)]
pub(crate) struct Model {
    pub terms: Terms,
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    pub loops: Vec<Loop>,
    pub memories: Memories,
    pub recurrences: FxHashMap<Term, Recurrence>,
    /// For each joined symbol, its node.
    pub joins: FxHashMap<Term, NodeId>,
    /// The links of each edge of the function whose goals are in question, once for each time that it is inlined.
    pub subject_links: FxHashMap<EdgeId, Vec<LinkId>>,

    /// For each of its probes, the links that a run could take if it infects the probe. They lead into no node.
    pub probe_links: FxHashMap<u32, Vec<LinkId>>,
    /// Some call of it could not be inlined.
    pub hides_subject: bool,
    /// Some loop has two ways in, so a run may start afresh in the middle.
    pub has_restarts: bool,
    /// The node after the user's assumptions.
    pub assumed: NodeId,
}

impl Model {
    pub fn add_node(&mut self, incoming: Vec<LinkId>) -> NodeId {
        let before = |link: LinkId| self.nodes[self.links[link].from as usize].guard;

        let guard = incoming
            .iter()
            .map(|&link| self.links[link].condition.map(|_| link).or(before(link)))
            .reduce(|one, other| nearest_common(one, other, before))
            .flatten();
        let dominator = self.dominators(&incoming).next();
        self.nodes.push(Node { incoming, facts: Vec::new(), guard, dominator });
        self.nodes.len() as NodeId - 1
    }

    /// The nodes that every run which takes one of these links has left, the nearest first.
    pub fn dominators<'m>(&'m self, links: &[LinkId]) -> impl Iterator<Item = NodeId> + use<'m> {
        let before = |node: NodeId| self.nodes[node as usize].dominator;
        let origins = links.iter().map(|&link| Some(self.links[link].from));
        let nearest = origins.reduce(|one, other| nearest_common(one, other, before)).flatten();
        std::iter::successors(nearest, move |&node| before(node))
    }

    /// The links with conditions that every run to a node has taken, the nearest first.
    pub fn guards(&self, node: NodeId) -> impl Iterator<Item = LinkId> {
        std::iter::successors(self.nodes[node as usize].guard, |&link| self.nodes[self.links[link].from as usize].guard)
    }

    pub fn add_link(&mut self, from: NodeId, condition: Option<Term>, edge: Option<EdgeId>) -> LinkId {
        self.links.push(Link { from, condition, edge, assigns: Vec::new(), line: self.terms.line });
        self.links.len() - 1
    }

    /// The value that is the given one on each link into a node; `None` stands for any. It is not fixed before `birth`.
    pub fn join(&mut self, node: NodeId, values: &[(LinkId, Option<Term>)], birth: NodeId) -> Option<Term> {
        let mut known = values.iter().filter_map(|value| value.1);
        let first = known.next()?;
        if values.iter().all(|value| value.1 == Some(first)) {
            return Some(first);
        }
        let terms = &mut self.terms;
        let width =
            |term: Term| terms.as_word(term).map_or(terms[term].bits, |word| (64 - word.leading_zeros()).max(1) as u8);
        let bits = known.clone().chain([first]).map(width).max()?;
        let birth = known.chain([first]).map(|term| terms[term].birth).max()?.max(node).max(birth);
        // An uninitialised register has a width that we do not know.
        let bits = if values.iter().any(|value| value.1.is_none()) { 64 } else { bits };
        let joined = terms.symbol(crate::terms::Symbol::Joined, bits, birth);
        for &(link, value) in values {
            self.links[link].assigns.extend(value.map(|value| (joined, terms.fit(value, bits))));
        }
        self.joins.insert(joined, node);
        Some(joined)
    }
}

/// Where two chains meet. `before` always leads to a lesser item.
fn nearest_common<T: Ord + Copy>(
    mut one: Option<T>,
    mut other: Option<T>,
    before: impl Fn(T) -> Option<T>,
) -> Option<T> {
    while one != other {
        let later = if one > other { &mut one } else { &mut other };
        *later = later.and_then(&before);
    }
    one
}
