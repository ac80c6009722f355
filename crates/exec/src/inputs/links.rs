//! Where the pointers of a linked structure usually point, besides to new nodes.

use vouchsafe_solve::{Var, Variables, address};

use super::{Holder, Inputs, Role};

impl Inputs<'_> {
    /// The pointer that leads to the object which holds this input.
    fn incoming(&self, var: Var) -> Option<Var> {
        let Holder::Object(id) = self.cell(var)?.holder else { return None };
        if let Role::Pointee(pointer) = self.role(id)? { Some(pointer) } else { None }
    }

    /// The address of the node that holds `link`, if the pointer `var` could point there.
    fn node_of(&self, link: Var, var: Var) -> Option<u64> {
        let (cell, types) = (self.cell(link)?, &self.image.program.types);
        let Holder::Object(id) = cell.holder else { return None };
        let size = types[types.pointee(self.cell(var)?.ty)?].size.max(8) as i64;
        (0..size)
            .step_by(8)
            .map(|within| address(id, cell.offset - within))
            .find(|&node| self.admits_pointer(var, node))
    }

    /// Objects for a pointer that must not be null, the likeliest first: its own, the node before, the list's head.
    pub(crate) fn likely_targets(&self, var: Var) -> impl Iterator<Item = u64> + use<> {
        let links = || std::iter::successors(self.incoming(var), |&link| self.incoming(link));
        let before = links().next().and_then(|link| self.node_of(link, var));
        let head = links().filter_map(|link| self.node_of(link, var)).last();
        let own = Some(self.vars[var].own);
        let points_back = self.vars[var]
            .member
            .is_some_and(|name| ["prev", "parent", "back", "owner"].iter().any(|it| name.contains(it)));
        if points_back { [before, own, head] } else { [own, head, before] }.into_iter().flatten()
    }
}
