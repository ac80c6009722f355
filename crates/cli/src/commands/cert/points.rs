//! `cert points`.

use std::io::{BufWriter, Write};

use anyhow::ensure;
use vouchsafe_attest::Envelope;
use vouchsafe_binary::Profile;
use vouchsafe_cert::statements::PointList;
use vouchsafe_cert::vendor::lines_of;
use vouchsafe_cert::{Shipment, files};
use vouchsafe_report::{counted, printable};

use super::arguments::{Counting, Points};
use super::private_key;
use crate::{complain, print};

pub(super) fn points(
    Points { counting: Counting { files, profile, from }, out, sign, strip }: Points,
) -> anyhow::Result<()> {
    ensure!(
        profile != Profile::Lines || !from.is_empty(),
        "--profile lines needs --from, with a file that has debug information"
    );
    let shipment = Shipment::read(&files)?;
    let shipped = shipment.shipped()?;
    let list = PointList::of(&shipped, profile, &lines_of(&shipped, &from)?, !strip);
    if let Some(path) = &out {
        let key = sign.as_deref().map(private_key).transpose()?;
        files::publish::<PointList>(path, &Envelope::sign(&shipment.subjects, &list, key.as_ref()))?;
    }
    for (index, (file, points)) in shipped.iter().zip(&list.points).enumerate() {
        let (name, code) = (printable(&file.name), &file.code);
        if out.is_none() {
            let (mut lines, mut places) = (BufWriter::new(std::io::stdout().lock()), list.places[index].iter());
            // A reader that has gone away is no failure.
            let _ = points.iter().try_for_each(|point| match places.next().filter(|it| !it.is_empty()) {
                Some(place) => writeln!(lines, "{name} {point} {}", printable(place)),
                None => writeln!(lines, "{name} {point}"),
            });
        }
        complain(&format!(
            "{name} has {} {}, {} and {} with unknown targets; {} of its {} bytes of code cannot be decoded",
            points.len(),
            profile.noun(),
            counted(code.tables, "jump table"),
            counted(code.unresolved_jumps, "jump"),
            code.undecoded,
            code.bytes
        ));
    }
    out.iter().for_each(|path| print(format!("Wrote {}\n", path.display())));
    Ok(())
}
