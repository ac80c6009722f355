//! Cobertura's XML, as `coverage-04.dtd` defines it. A file is a package of one class.

use std::io::Result;

use quick_xml::events::{BytesDecl, BytesText, Event};
use vouchsafe_evidence::Share;

use crate::lines::{self, Function, Lines, line_share};
use crate::project::TOOL;
use crate::{Project, Unit, printable};

type Writer = quick_xml::Writer<Vec<u8>>;
type Attributes = Vec<(&'static str, String)>;

/// Rounded down. As in Cobertura, all of nothing is covered.
fn rate(share: Share) -> String {
    let scaled = (share.covered * 10_000).checked_div(share.total).unwrap_or(10_000);
    format!("{}.{:04}", scaled / 10_000, scaled % 10_000)
}

fn rates(lines: &Lines) -> Attributes {
    let branches = lines.values().flat_map(|line| line.branches()).collect();
    vec![("line-rate", rate(line_share(lines))), ("branch-rate", rate(branches))]
}

fn element(
    xml: &mut Writer,
    name: &str,
    with: &[(&str, String)],
    inner: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    let attributes = with.iter().map(|(name, value)| (*name, value.as_str()));
    xml.create_element(name).with_attributes(attributes).write_inner_content(inner).map(drop)
}

fn write_lines(xml: &mut Writer, lines: &Lines) -> Result<()> {
    element(xml, "lines", &[], |xml| {
        for (number, line) in lines.iter().filter(|(_, line)| line.is_counted()) {
            let Share { covered, total } = line.branches().collect();
            let mut attributes = vec![
                ("number", number.to_string()),
                ("hits", line.hits().to_string()),
                ("branch", (total > 0).to_string()),
            ];
            if let Some(percent) = (covered * 100).checked_div(total) {
                attributes.push(("condition-coverage", format!("{percent}% ({covered}/{total})")));
            }
            let attributes = attributes.iter().map(|(name, value)| (*name, value.as_str()));
            xml.create_element("line").with_attributes(attributes).write_empty()?;
        }
        Ok(())
    })
}

fn write_method(xml: &mut Writer, function: &Function) -> Result<()> {
    let names =
        vec![("name", function.summary.name.clone()), ("signature", String::new()), ("complexity", "0".to_owned())];
    element(xml, "method", &[names, rates(&function.lines)].concat(), |xml| write_lines(xml, &function.lines))
}

fn write_package(xml: &mut Writer, unit: &Unit, functions: &[Function]) -> Result<()> {
    let lines = lines::merged(functions);
    let package = [vec![("name", unit.name.clone()), ("complexity", "0".to_owned())], rates(&lines)].concat();
    let class = [package.clone(), vec![("filename", unit.path.clone())]].concat();
    let content = |xml: &mut Writer| {
        element(xml, "methods", &[], |xml| functions.iter().try_for_each(|function| write_method(xml, function)))?;
        write_lines(xml, &lines)
    };
    element(xml, "package", &package, |xml| element(xml, "classes", &[], |xml| element(xml, "class", &class, content)))
}

fn write_project(xml: &mut Writer, project: &Project) -> Result<()> {
    let files: Vec<_> = project.units.iter().map(|unit| (unit, lines::by_function(&unit.results))).collect();
    let lines = files.iter().fold(Share::default(), |sum, (_, functions)| sum + line_share(&lines::merged(functions)));
    let branches = project.coverage().branches.tested();
    let attributes = [
        ("line-rate", rate(lines)),
        ("branch-rate", rate(branches)),
        ("lines-covered", lines.covered.to_string()),
        ("lines-valid", lines.total.to_string()),
        ("branches-covered", branches.covered.to_string()),
        ("branches-valid", branches.total.to_string()),
        ("complexity", "0".to_owned()),
        ("version", TOOL.to_owned()),
        // Required, but a real time would make each report differ.
        ("timestamp", "0".to_owned()),
    ];
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(xml, "coverage", &attributes, |xml| {
        element(xml, "sources", &[], |xml| {
            xml.create_element("source").write_text_content(BytesText::new(".")).map(drop)
        })?;
        element(xml, "packages", &[], |xml| files.iter().try_for_each(|(unit, all)| write_package(xml, unit, all)))
    })
}

pub fn render(project: &Project) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 1);
    write_project(&mut xml, project).expect("writing to memory succeeds");
    printable(&String::from_utf8_lossy(&xml.into_inner())) + "\n"
}
