//! Values to try a form with.

use fastrand::Rng;
use vouchsafe_ctrl_exec::{Flow, Machine, Value};
use vouchsafe_ctrl_front::{Base, Type};

const INTEGERS: [i32; 9] = [1, 2, 1, 2, 3, 0, 7, 40, -6];
const REALS: [f64; 5] = [2.0, 1.5, 0.0, -0.25, 12.0];
const STRINGS: [&str; 10] = ["Pump1.value", "dist_1:Pump1", "a,b,,c", "", "12", ".", ",", "Pump*", "%s", "a"];

pub(super) fn sample(machine: &mut Machine, ty: Type, rng: &mut Rng) -> Flow<Value> {
    let value = match ty.base {
        _ if ty.is_list() => Value::list_of(
            ty,
            (0..[3, 3, 2, 0][rng.usize(..4)]).map(|_| sample(machine, ty.inner(), rng)).collect::<Flow<_>>()?,
        ),
        Base::Any | Base::Mixed => {
            let plain: Type = [Base::Int, Base::String, Base::String, Base::Mapping][rng.usize(..4)].into();
            sample(machine, if rng.u8(..4) == 0 { plain.within(vouchsafe_ctrl_front::Wrap::Dyn) } else { plain }, rng)?
        }
        Base::Mapping => {
            let entries = [Value::string(STRINGS[0]), Value::string(STRINGS[9]), 1.into(), 2.into()]
                .map(|key| Some((key.key()?, (key, INTEGERS[rng.usize(..9)].into()))));
            Value::Map(
                vouchsafe_ctrl_exec::Map {
                    entries: entries.into_iter().flatten().collect(),
                    length: 4.into(),
                    key_kind: None,
                }
                .into(),
            )
        }
        Base::Bool => rng.bool().into(),
        Base::Char => i32::from(b"a.1"[rng.usize(..3)]).into(),
        Base::Float => REALS[rng.usize(..REALS.len())].into(),
        base if base.is_text() => Value::string(STRINGS[rng.usize(..STRINGS.len())]),
        base => INTEGERS[rng.usize(..INTEGERS.len() - usize::from(base != Base::Int))].into(),
    };
    machine.convert(value, ty)
}
