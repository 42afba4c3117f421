//! The results of `whitecap compare`, as JUnit XML and as one HTML page. Whatever came from a user is escaped.

use super::comparison::{Comparison, Figures};
use base64::prelude::{BASE64_STANDARD, Engine};
use whitecap_film::file::png;

pub struct Case {
    pub scene: String,
    pub backend: String,
    pub seconds: f64,
    /// Or why there is nothing to compare.
    pub outcome: Result<Outcome, String>,
}

pub struct Outcome {
    figures: Figures,
    /// The reference, the image and the heat map, as PNG files.
    pictures: Option<[Vec<u8>; 3]>,
}

impl Outcome {
    pub fn new(comparison: Comparison, with_pictures: bool) -> Self {
        let Comparison { image, reference, .. } = &comparison;
        let pictures = with_pictures.then(|| [reference.srgb_colours(), image.srgb_colours(), comparison.heat_map()]);
        let pictures = pictures.map(|pictures| pictures.map(|colours| png::encode(image.window.size, &colours)));
        Self { pictures, figures: comparison.figures }
    }
}

impl Case {
    pub fn passed(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|outcome| outcome.figures.same())
    }

    pub fn status(&self) -> &'static str {
        if self.passed() { "ok" } else { "FAIL" }
    }

    pub fn conclusion(&self) -> String {
        self.outcome.as_ref().map_or_else(String::clone, |outcome| outcome.figures.conclusion())
    }

    fn score(&self) -> f64 {
        let verdict = self.outcome.as_ref().ok().and_then(|outcome| outcome.figures.verdict.as_ref());
        verdict.map_or(f64::INFINITY, |verdict| verdict.score)
    }

    fn rows(&self) -> Vec<(&'static str, String)> {
        self.outcome.iter().flat_map(|outcome| outcome.figures.rows()).collect()
    }
}

pub fn summary(cases: &[Case]) -> String {
    let passed = cases.iter().filter(|case| case.passed()).count();
    format!("{passed} passed, {} failed", cases.len() - passed)
}

/// For text and for quoted attributes. XML has no way to write most control characters.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character {
        '<' | '>' | '&' | '"' | '\'' | '\n' | '\t' => format!("&#{};", character as u32),
        '\0'..'\x20' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => character.into(),
    };
    text.chars().map(escaped).collect()
}

pub fn junit(cases: &[Case]) -> String {
    let errors = cases.iter().filter(|case| case.outcome.is_err()).count();
    let failures = cases.iter().filter(|case| !case.passed()).count() - errors;
    let (tests, seconds) = (cases.len(), cases.iter().map(|case| case.seconds).sum::<f64>());
    let element = |case: &Case| {
        let (name, backend, seconds, message) =
            (escape(&case.scene), &case.backend, case.seconds, escape(&case.conclusion()));
        let fault = match case.outcome {
            Err(_) => format!(r#"<error message="{message}"/>"#),
            Ok(_) if !case.passed() => format!(r#"<failure message="{message}"/>"#),
            Ok(_) => String::new(),
        };
        let figures = Vec::from_iter(case.rows().iter().map(|(name, value)| format!("{name} {value}"))).join(", ");
        format!(
            r#"<testcase classname="{backend}" name="{name}" time="{seconds:.3}">{fault}<system-out>{figures}</system-out></testcase>"#
        )
    };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="whitecap compare" tests="{tests}" failures="{failures}" errors="{errors}" time="{seconds:.3}">
{}
</testsuite>
</testsuites>
"#,
        Vec::from_iter(cases.iter().map(element)).join("\n")
    )
}

/// `baseline` names what the back ends were compared with.
pub fn html(cases: &[Case], baseline: &str) -> String {
    let mut worst_first: Vec<_> = cases.iter().collect();
    worst_first.sort_by(|a, b| b.score().total_cmp(&a.score()));
    let sections: String = worst_first.into_iter().map(|case| section(case, baseline)).collect();
    format!("{}<h1>Whitecap: {}</h1>\n{sections}", include_str!("report.html"), summary(cases))
}

fn section(case: &Case, baseline: &str) -> String {
    let (status, scene, backend, conclusion) =
        (case.status(), escape(&case.scene), &case.backend, escape(&case.conclusion()));
    let pictures = case.outcome.as_ref().ok().and_then(|outcome| outcome.pictures.as_ref()).map(|pictures| {
        let [reference, image, heat] = pictures.each_ref().map(|png| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)));
        let rows: String = case.rows().iter().map(|(name, value)| format!("<tr><th>{name}<td>{value}")).collect();
        format!(
            r#"<div class="row">
<figure><div class="wipe"><img alt="{baseline}" src="{reference}"><img alt="{backend}" src="{image}">
<input type="range" aria-label="Divider between the images" step="any"></div>
<figcaption><span>{baseline}</span><span>{backend}</span></figcaption></figure>
<figure><img alt="Heat map" src="{heat}"><figcaption><span>FLIP 0</span><span class="ramp"></span><span>1</span></figcaption></figure>
<table>{rows}<tr><th>score<td>{:.2} (fails above 1)</table>
</div>"#,
            case.score()
        )
    });
    let pictures = pictures.unwrap_or_default();
    format!(
        "<section class=\"{status}\">\n<h2><b>{status}</b> {scene} <i>{backend}</i></h2>\n<pre>{conclusion}</pre>\n{pictures}\n</section>\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let scene = "<b>\"a&b'\u{1}.pbrt".to_owned();
        let cases = [Case { outcome: Err(scene.clone()), scene, backend: "cpu".into(), seconds: 0.0 }];
        for page in [junit(&cases), html(&cases, "cpu")] {
            assert_eq!(page.matches("&#60;b&#62;&#34;a&#38;b&#39;\u{fffd}.pbrt").count(), 2, "{page}");
        }
    }
}
