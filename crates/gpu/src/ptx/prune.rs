//! Deletes the code that a scene's features rule out.
//!
//! The driver would delete it too, but only after most of its work on it, and it compiles one module at a time. What is
//! left is also the same text for more scenes, and so is found in the driver's cache more often. This reads PTX as
//! `cargo xtask ptx` writes it, and leaves alone whatever it does not recognise.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::str::Lines;

/// How the line that `Scene::has` compiles to starts.
const FEATURE_TEST: &str = "{ .reg .b32 %low, %high;";

/// A declaration, a kernel or a function.
struct Item<'a> {
    /// Only a function has one. It is kept if something that is kept calls it, and all other items are kept.
    function_name: Option<&'a str>,
    text: String,
}

/// `code` must have the mask in place of the numbers that stand for it. Kernels stay if they are `wanted`, by name.
pub fn prune(code: &str, wanted: impl Fn(&str) -> bool) -> String {
    // Text that is cut off goes to the compiler as it is, to be refused there.
    pruned_items(code, wanted).map_or_else(|| code.to_owned(), |items| without_uncalled_functions(&items))
}

fn pruned_items(code: &str, wanted: impl Fn(&str) -> bool) -> Option<Vec<Item<'_>>> {
    let mut items = Vec::new();
    let mut lines = code.lines();
    while let Some(first) = lines.next() {
        let name = first.trim_end_matches(['(', ')']).rsplit(' ').next()?;
        if first.starts_with(".func") {
            items.push(Item { function_name: Some(name), text: prune_function(&take_function(first, &mut lines)?) });
        } else if first.starts_with(".visible .entry") {
            let kernel = take_function(first, &mut lines)?;
            items.extend(wanted(name).then(|| Item { function_name: None, text: prune_function(&kernel) }));
        } else {
            items.push(Item { function_name: None, text: format!("{first}\n") });
        }
    }
    Some(items)
}

/// The lines from `first` to the end of its body or its prototype. `None` if a brace is left open.
fn take_function<'a>(first: &'a str, rest: &mut Lines<'a>) -> Option<Vec<&'a str>> {
    let mut function = vec![first];
    let mut depth = 0;
    for line in rest {
        function.push(line);
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        if depth == 0 && matches!(line, "}" | ";") {
            break;
        }
    }
    (depth == 0).then_some(function)
}

fn without_uncalled_functions(items: &[Item]) -> String {
    let mut kept: Vec<bool> = items.iter().map(|item| item.function_name.is_none()).collect();
    let mut unread: Vec<usize> = (0..items.len()).filter(|&index| kept[index]).collect();
    while let Some(caller) = unread.pop() {
        for call in items[caller].text.lines().filter(|line| line.starts_with("call")) {
            for (callee, item) in items.iter().enumerate() {
                if !kept[callee] && item.function_name.is_some_and(|name| call.contains(name)) {
                    kept[callee] = true;
                    unread.push(callee);
                }
            }
        }
    }
    items.iter().zip(kept).filter(|(_, kept)| *kept).map(|(item, _)| item.text.as_str()).collect()
}

fn words(statement: &str) -> impl Iterator<Item = &str> {
    statement.split([' ', ',', ';', '{', '}']).filter(|word| !word.is_empty())
}

/// How many statements write to each register.
fn count_writes<'a>(lines: &[&'a str]) -> HashMap<&'a str, u32> {
    let mut writes = HashMap::new();
    for statement in lines.iter().flat_map(|line| line.split(';')) {
        // The destination is the first operand, which may be a vector in braces.
        let statement = statement.trim_start_matches(['{', ' ']);
        let Some(comma) = statement.find(',') else { continue };
        let end = if statement[..comma].contains('{') { statement.find('}').unwrap_or(comma) } else { comma };
        for register in words(&statement[..end]).filter(|word| word.starts_with('%')) {
            *writes.entry(register).or_default() += 1;
        }
    }
    writes
}

/// The registers that are written once, with a value that is known.
struct Constants<'a>(HashMap<&'a str, u64>);

impl<'a> Constants<'a> {
    fn find(lines: &[&'a str]) -> Self {
        let writes = count_writes(lines);
        let mut constants = Self(HashMap::new());
        loop {
            let known = constants.0.len();
            for line in lines {
                constants.0.extend(constants.result(line).filter(|(register, _)| writes.get(register) == Some(&1)));
            }
            if constants.0.len() == known {
                return constants;
            }
        }
    }

    fn value(&self, operand: &str) -> Option<u64> {
        match operand.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => operand.parse::<i64>().ok().map(|number| number as u64).or_else(|| self.0.get(operand).copied()),
        }
    }

    /// The line's destination and its value. A predicate is zero or one.
    fn result(&self, line: &'a str) -> Option<(&'a str, u64)> {
        if let Some(test) = line.strip_prefix(FEATURE_TEST) {
            let [_, _, _, bits, _, _, _, low, _, _, _, high, _, result, ..] = words(test).collect::<Vec<_>>()[..]
            else {
                return None;
            };
            return Some((result, u64::from(self.value(bits)? & (self.value(high)? << 32 | self.value(low)?) != 0)));
        }
        let mut words = words(line);
        let operation = words.next()?;
        let destination = words.next()?;
        let mut operand = || words.next().and_then(|operand| self.value(operand));
        let value = match operation {
            "mov.b32" | "mov.b64" if !line.contains('{') => operand()?,
            "mov.pred" => u64::from(operand()? != 0),
            "not.pred" => 1 - operand()?,
            "setp.eq.b32" => u64::from(operand()? == operand()?),
            "setp.ne.b32" => u64::from(operand()? != operand()?),
            "and.pred" | "or.pred" => {
                // One input with this value decides the result, whatever the other is.
                let decisive = u64::from(operation == "or.pred");
                let inputs = [operand(), operand()];
                if inputs.contains(&Some(decisive)) { decisive } else { inputs[0].and(inputs[1])? }
            }
            _ => return None,
        };
        Some((destination, value))
    }

    /// For a branch: its label, and whether it is taken, if that is known.
    fn branch(&self, line: &'a str) -> Option<(&'a str, Option<bool>)> {
        let (before, label) = line.strip_suffix(';')?.rsplit_once(' ')?;
        if before == "bra.uni" {
            return Some((label, Some(true)));
        }
        let guard = before.strip_suffix(" bra")?.strip_prefix('@')?;
        Some((label, self.0.get(guard.trim_start_matches('!')).map(|&value| (value != 0) != guard.starts_with('!'))))
    }
}

/// The indices of the lines that some thread may run, and of the closing brace.
fn reachable(lines: &[&str], constants: &Constants) -> HashSet<usize> {
    let labels: HashMap<_, _> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((line.strip_suffix(':')?, index))).collect();
    let mut reached = HashSet::new();
    let mut starts = vec![0, lines.len() - 1];
    while let Some(start) = starts.pop() {
        for (_, line) in lines.iter().enumerate().skip(start).take_while(|(index, _)| reached.insert(*index)) {
            let branch = constants.branch(line);
            starts.extend(branch.filter(|(_, taken)| *taken != Some(false)).and_then(|(label, _)| labels.get(label)));
            if matches!(branch, Some((_, Some(true)))) || matches!(*line, "ret;" | "trap; exit;") {
                break;
            }
        }
    }
    reached
}

fn prune_function(lines: &[&str]) -> String {
    let constants = Constants::find(lines);
    let reached = reachable(lines, &constants);
    let rewrite = |line| match (constants.branch(line), constants.result(line)) {
        (Some((_, Some(false))), _) => None,
        (Some((label, Some(true))), _) => Some(Cow::Owned(format!("bra.uni {label};"))),
        (_, Some((register, value))) if line.starts_with(FEATURE_TEST) => {
            Some(format!("mov.b32 {register}, {value};").into())
        }
        _ => Some(line.into()),
    };
    let kept =
        lines.iter().enumerate().filter(|(index, _)| reached.contains(index)).filter_map(|(_, line)| rewrite(line));
    kept.fold(String::new(), |text, line| text + &line + "\n")
}

#[cfg(test)]
mod tests {
    use crate::Ptx;
    use whitecap_shading::Features;
    use whitecap_shading::bsdf::BsdfKind;

    const MODULE: &str = "\
.version 7.0
.func rare()
{
ret;
}
.visible .entry kernel()
{
mov.b64 %rd2, -9223372036854775804;
{ .reg .b32 %low, %high; mov.b64 {%low, %high}, %rd2; and.b32 %low, %low, 0xFEA70000; and.b32 %high, %high, 0xFEA70001; or.b32 %r3, %low, %high; }
setp.ne.b32 %p1, %r3, 0;
and.pred %p2, %p9, %p1;
@!%p2 bra $DONE;
call.uni rare, ();
$DONE:
mov.b32 %r4, 0;
ld.v2.b32 {%r5, %r4}, [%rd1];
setp.eq.b32 %p3, %r4, 0;
@%p3 bra $DONE;
ret;
}
";

    #[test]
    fn a_feature_that_is_off_loses_its_code_and_functions() {
        let specialised = |bits| Ptx { name: "test", text: MODULE }.specialised(Features(bits));
        let [off, on] = [3, 4].map(specialised);
        assert!(!off.contains("rare") && off.contains("mov.b32 %r3, 0;\n") && off.contains("bra.uni $DONE;"), "{off}");
        assert!(on.contains(".func rare") && on.contains("@!%p2 bra $DONE;\ncall.uni rare"), "{on}");
        assert_eq!(off, specialised(1 << 40));
        // A register that is written twice is no constant.
        assert!(off.ends_with("@%p3 bra $DONE;\nret;\n}\n"));
    }

    #[test]
    fn a_module_that_is_cut_off_is_not_mended() {
        let cut = format!("{MODULE}.func unused()\n{{\nre");
        assert_eq!(super::prune(&cut, |_| true), cut);
    }

    #[test]
    fn every_module_stays_well_formed() {
        for ptx in Ptx::ALL {
            for word in [0, 0x5555_5555_5555_5555, 0x2aaa_aaaa_aaaa_aaaa, 0x7fff_ffff_ffff_ffff] {
                let bits = word << 64 | word;
                let text = ptx.specialised(Features(bits));
                assert_eq!(text.matches('{').count(), text.matches('}').count(), "{}", ptx.name);
                assert_eq!(text.matches(".entry").count(), ptx.text.matches(".entry").count());
                let lines: super::HashSet<_> = text.lines().collect();
                let targets = text.lines().filter(|line| line.contains("bra")).filter_map(|line| line.split_once(" $"));
                targets.for_each(|(_, label)| {
                    assert!(lines.contains(&*format!("${}", label.replace(';', ":"))), "{label}")
                });
                // With no features, no function is needed.
                assert!(bits != 0 || !text.contains(".func"), "{}", ptx.name);
            }
        }
    }

    #[test]
    fn plain_shading_is_a_small_part_of_its_module() {
        let plain = Ptx::SHADE.specialised(BsdfKind::Diffuse.flag() | Features::AREA_LIGHTS | Features::SURFACE_HITS);
        assert!(plain.len() < Ptx::SHADE.text.len() / 4 && plain.contains(".entry shade") && !plain.contains(".func"));
    }
}
