//! Values to try a form with.

use fastrand::Rng;
use vouchsafe_ctrl_exec::{Flow, Machine, Map, Value};
use vouchsafe_ctrl_front::{Base, Type, Wrap};

/// The first two of each suit as an index or a key.
const INTEGERS: [i32; 7] = [1, 2, 3, 0, 7, 40, -6];
const STRINGS: [&str; 11] = ["1", "2", "Pump1.value", "dist_1:Pump1", "a,b,,c", "", ".", ",", "Pump*", "%s", "a"];
const REALS: [f64; 5] = [2.0, 1.5, 0.0, -0.25, 12.0];

/// A tame one keeps most indices in range.
pub(super) fn sample(machine: &mut Machine, ty: Type, is_tame: bool, rng: &mut Rng) -> Flow<Value> {
    let mut pick = |count: usize| rng.usize(..if is_tame { 2 } else { count });
    let value = match ty.base {
        _ if ty.is_list() => Value::list_of(
            ty,
            (0..[3, 3, 2, 0][pick(4)]).map(|_| sample(machine, ty.inner(), is_tame, rng)).collect::<Flow<_>>()?,
        ),
        Base::Any | Base::Mixed => {
            let plain: Type = [Base::Int, Base::Int, Base::String, Base::String, Base::Mapping][pick(5)].into();
            sample(machine, if pick(4) == 3 { plain.within(Wrap::Dyn) } else { plain }, is_tame, rng)?
        }
        Base::Mapping => {
            let keys = [Value::string(STRINGS[0]), Value::string(STRINGS[1]), 1.into(), 2.into()];
            let entries = keys
                .into_iter()
                .take([4, 4, 1][pick(3)])
                .filter_map(|key| Some((key.key()?, (key, INTEGERS[pick(7)].into()))));
            let map = Map { entries: entries.collect(), ..Map::default() };
            Value::Map(Map { length: (map.entries.len() as u64).into(), ..map }.into())
        }
        Base::Bool => (pick(2) == 1).into(),
        Base::Char => i32::from(b"a.1"[pick(3)]).into(),
        Base::Float => REALS[pick(REALS.len())].into(),
        base if base.is_text() => Value::string(STRINGS[pick(STRINGS.len())]),
        base => INTEGERS[pick(INTEGERS.len() - usize::from(base != Base::Int))].into(),
    };
    machine.convert(value, ty)
}
