//! Recovers the trees of `&&` and `||` from a function's blocks.
//!
//! Clang lays blocks out in source order and names each for its role, so one pass with a stack parses them. A tree has
//! two exits. An exit that leads to the block of a right operand makes the tree a left operand; the two are joined
//! once the right operand shares the left one's other exit.

use super::{Site, counter_of, first_counter};
use crate::llvm::{Block, Opcode, Value};

/// A two-way choice in the code. Its sides are those of the branch, which a `!` may have swapped.
#[derive(Default)]
pub struct Test<'m> {
    /// The edges of each side: several if the test is a `?:`.
    pub sites: [Vec<Site<'m>>; 2],
    /// The counter that only this test can lead to, and on which side.
    pub counter: Option<(u32, usize)>,
    /// The side that it takes, if it branches on a constant.
    pub fixed_side: Option<usize>,
    /// The test that follows each side; `None` where the tree is left.
    pub next: [Option<usize>; 2],
}

pub struct Tree<'m> {
    /// In order of evaluation.
    pub tests: Vec<usize>,
    /// Where it leads when false, and when true.
    pub exits: [Exit<'m>; 2],
    /// The counter of the outermost operator so far, which is the lowest.
    operator: u32,
    /// What holds the tree's truth, where that is computed as a value.
    value: Value<'m>,
}

pub struct Exit<'m> {
    pub target: Block<'m>,
    /// Each is a test and its side.
    pub ends: Vec<(usize, usize)>,
}

#[derive(Default)]
pub struct Logic<'m> {
    pub tests: Vec<Test<'m>>,
    /// An inner tree comes before the one around it.
    pub trees: Vec<Tree<'m>>,
    waiting: Vec<Waiting<'m>>,
    /// The tree that the last block ended with.
    current: Option<Tree<'m>>,
}

enum Waiting<'m> {
    Left(LeftOperand<'m>),
    /// A `?:`. Its arms are trees only if it is itself branched on.
    Choice {
        second_arm: Block<'m>,
        first_arm: Option<Tree<'m>>,
    },
}

struct LeftOperand<'m> {
    tree: Tree<'m>,
    /// The exit that skips the right operand.
    shortcut: usize,
    is_or: bool,
    operator: u32,
}

enum Role {
    RightOperand {
        is_or: bool,
    },
    /// Counts a right operand, and jumps on.
    Tally,
    FirstArm,
    Body,
    Other,
}

fn role(block: Block<'_>) -> Role {
    match block.role() {
        "land.lhs.true" | "land.rhs" => Role::RightOperand { is_or: false },
        "lor.lhs.false" | "lor.rhs" => Role::RightOperand { is_or: true },
        "lop.rhscnt" | "land.rhscnt" | "lor.rhscnt" => Role::Tally,
        "cond.true" => Role::FirstArm,
        "if.then" | "while.body" | "for.body" | "do.body" => Role::Body,
        _ => Role::Other,
    }
}

impl<'m> Tree<'m> {
    fn exit_to(&self, block: Block<'m>) -> Option<usize> {
        self.exits.iter().position(|exit| exit.target == block)
    }
}

impl<'m> LeftOperand<'m> {
    fn shortcut_target(&self) -> Block<'m> {
        self.tree.exits[self.shortcut].target
    }
}

impl<'m> Logic<'m> {
    pub fn parse(function: Value<'m>) -> Self {
        let mut logic = Self::default();
        for block in function.blocks() {
            match logic.current.take() {
                Some(tree) => logic.follow(tree, block),
                None => logic.resume(block),
            }
            // A `?:` with constant arms has no branch, only a counter that steps by its condition.
            for step in block.insts().filter(|inst| inst.calls(super::STEP)) {
                let test =
                    Test { sites: Site::sides(step), counter: counter_of(step).map(|it| (it, 1)), ..Test::default() };
                let tree = logic.leaf(test, [block; 2], step);
                logic.trees.push(tree);
            }
            let branch = block.terminator();
            if let (Some(condition), &[when_true, when_false]) = (branch.condition(), &block.successors()[..]) {
                let fixed_side = condition.number().map(|side| side as usize);
                let test = Test { sites: Site::sides(branch), fixed_side, ..Test::default() };
                let tree = logic.leaf(test, [when_false, when_true], condition);
                logic.reduce(tree);
            }
        }
        logic.trees.extend(logic.current.take());
        logic.trees.extend(logic.waiting.drain(..).rev().filter_map(|waiting| match waiting {
            Waiting::Left(left) => Some(left.tree),
            Waiting::Choice { first_arm, .. } => first_arm,
        }));
        logic
    }

    fn leaf(&mut self, mut test: Test<'m>, targets: [Block<'m>; 2], value: Value<'m>) -> Tree<'m> {
        // If both targets count, the other belongs to something around this test, which was numbered earlier.
        let counting = (0..2).filter(|&side| !matches!(role(targets[side]), Role::Other));
        test.counter = test.counter.or(counting.filter_map(|side| Some((first_counter(targets[side])?, side))).max());
        let index = self.tests.len();
        self.tests.push(test);
        let exits = [0, 1].map(|side| Exit { target: targets[side], ends: vec![(index, side)] });
        Tree { tests: vec![index], exits, operator: u32::MAX, value }
    }

    /// Enters the block that comes after `tree`.
    fn follow(&mut self, mut tree: Tree<'m>, block: Block<'m>) {
        let Some(side) = tree.exit_to(block) else {
            return match self.waiting.last_mut() {
                Some(Waiting::Choice { second_arm, first_arm }) if *second_arm == block => *first_arm = Some(tree),
                _ => self.trees.push(tree),
            };
        };
        match role(block) {
            Role::RightOperand { is_or } => {
                let operator = first_counter(block).unwrap_or(0);
                self.waiting.push(Waiting::Left(LeftOperand { tree, shortcut: 1 - side, is_or, operator }));
            }
            Role::Tally => {
                tree.exits[side].target = block.successors().pop().unwrap_or(block);
                self.reduce(tree);
            }
            Role::FirstArm => {
                self.waiting.push(Waiting::Choice { second_arm: tree.exits[1 - side].target, first_arm: None });
                self.trees.push(tree);
            }
            Role::Body | Role::Other => {
                tree.value = phi_of(block).unwrap_or(tree.value);
                self.trees.push(tree);
            }
        }
    }

    /// Enters a block that does not come after a tree, and so may end an operator that computes a value.
    fn resume(&mut self, block: Block<'m>) {
        let ends_here = |waiting: &mut Waiting<'m>| match waiting {
            Waiting::Left(left) => left.shortcut_target() == block,
            Waiting::Choice { second_arm, .. } => *second_arm == block,
        };
        let Some(Waiting::Left(left)) = self.waiting.pop_if(ends_here) else { return };
        let operand = phi_of(block).and_then(|phi| phi.incoming().last());
        let Some((right, is_negated)) = operand.and_then(|(_, value)| self.take_tree_of(value, block)) else {
            return self.trees.push(left.tree);
        };
        let agreeing = usize::from(left.is_or != is_negated);
        let mut tree = self.join(left, right, agreeing);
        tree.value = phi_of(block).unwrap_or(tree.value);
        self.trees.push(tree);
    }

    /// The tree that computed `value`, and whether it has been negated since.
    fn take_tree_of(&mut self, value: Value<'m>, block: Block<'m>) -> Option<(Tree<'m>, bool)> {
        if let Some(side) = value.number() {
            let test = Test { fixed_side: Some(side as usize), ..Test::default() };
            return Some((self.leaf(test, [block; 2], value), false));
        }
        if let Some(tree) = self.trees.pop_if(|tree| tree.value == value) {
            return Some((tree, false));
        }
        let negated = value.is(Opcode::LLVMXor).then(|| value.operand(0))?;
        self.take_tree_of(negated, block).map(|(tree, is_negated)| (tree, !is_negated))
    }

    /// Makes `tree` part of all that waits for it.
    fn reduce(&mut self, mut tree: Tree<'m>) {
        while let Some(waiting) = self.waiting.pop() {
            tree = match waiting {
                Waiting::Left(left) if let Some(agreeing) = tree.exit_to(left.shortcut_target()) => {
                    self.join(left, tree, agreeing)
                }
                Waiting::Choice { first_arm: Some(arm), .. }
                    if arm.exits.iter().all(|exit| tree.exit_to(exit.target).is_some()) =>
                {
                    self.choice([arm, tree])
                }
                other => {
                    self.waiting.push(other);
                    break;
                }
            };
        }
        self.current = Some(tree);
    }

    /// `agreeing` is the exit of `right` that goes where the left operand's shortcut does.
    fn join(&mut self, left: LeftOperand<'m>, mut right: Tree<'m>, agreeing: usize) -> Tree<'m> {
        let LeftOperand { mut tree, shortcut, is_or, operator } = left;
        for &(test, side) in &tree.exits[1 - shortcut].ends {
            self.tests[test].next[side] = Some(right.tests[0]);
        }
        tree.tests.append(&mut right.tests);
        tree.exits[shortcut].ends.append(&mut right.exits[agreeing].ends);
        std::mem::swap(&mut tree.exits[1 - shortcut], &mut right.exits[1 - agreeing]);
        // In `a && !(b || c)`, `b` joins `a` before `c` is seen: the `||` must not decide which exit is the true one.
        if operator < tree.operator {
            tree.operator = operator;
            if shortcut != usize::from(is_or) {
                tree.exits.swap(0, 1);
            }
        }
        tree
    }

    /// A `?:` that is branched on is one test, made of all the edges that leave its arms.
    fn choice(&mut self, arms: [Tree<'m>; 2]) -> Tree<'m> {
        let targets = [0, 1].map(|side| arms[0].exits[side].target);
        let sites = targets.map(|target| {
            let ends =
                arms.iter().flat_map(|arm| &arm.exits).filter(|exit| exit.target == target).flat_map(|exit| &exit.ends);
            ends.flat_map(|&(test, side)| self.tests[test].sites[side].clone()).collect()
        });
        // An arm that is a single test has taken the counter of the whole for its own.
        let tree = self.leaf(Test { sites, ..Test::default() }, targets, arms[0].value);
        let counter = self.tests[tree.tests[0]].counter.map(|(counter, _)| counter);
        for &test in arms.iter().flat_map(|arm| &arm.tests) {
            self.tests[test].counter.take_if(|(own, _)| Some(*own) == counter);
        }
        self.trees.extend(arms);
        tree
    }
}

fn phi_of(block: Block<'_>) -> Option<Value<'_>> {
    block.insts().next().filter(|first| first.is(Opcode::LLVMPHI))
}
