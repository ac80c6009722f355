//! What is counted. A list of points is a wire format: any change of it needs a new version.

use serde::{Deserialize, Serialize};

use crate::{Code, Exit, Lines};

pub const PROFILE_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    Functions,
    Leaves,
    Lines,
    #[default]
    Blocks,
    Edges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Point {
    /// As in the file. For an edge, that of the instruction that takes it.
    pub address: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<u64>,
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#x}", self.address).and_then(|()| self.target.map_or(Ok(()), |it| write!(f, "->{it:#x}")))
    }
}

impl Profile {
    pub const ALL: [Self; 5] = [Self::Functions, Self::Leaves, Self::Lines, Self::Blocks, Self::Edges];

    pub fn name(self) -> &'static str {
        ["functions", "leaves", "lines", "blocks", "edges"][self as usize]
    }

    /// Its points, for a reader.
    pub fn noun(self) -> &'static str {
        ["functions", "dominator-leaf blocks", "source lines", "basic blocks", "branch edges"][self as usize]
    }

    /// In order. Without `lines` there are no points of lines.
    pub fn points(self, code: &Code, lines: Option<&Lines>) -> Vec<Point> {
        let (start, at) = (|block: u32| code.blocks[block as usize].start, |address| Point { address, target: None });
        let mut points = match self {
            Self::Functions => code.blocks.iter().filter(|it| it.starts_function).map(|it| at(it.start)).collect(),
            Self::Leaves => crate::leaves::leaves(code).into_iter().map(start).map(at).collect(),
            Self::Lines => {
                lines.iter().flat_map(|it| it.statements()).filter(|&it| code.block_at(it).is_some()).map(at).collect()
            }
            Self::Blocks => code.blocks.iter().map(|it| at(it.start)).collect(),
            Self::Edges => {
                let forks = (0..).zip(&code.blocks).filter(|it| matches!(it.1.exit, Exit::Fork(_)));
                Vec::from_iter(forks.flat_map(|(index, block)| {
                    code.successors(index).iter().map(|&to| Point { address: block.last(), target: Some(start(to)) })
                }))
            }
        };
        points.sort_unstable();
        points.dedup();
        points
    }
}
