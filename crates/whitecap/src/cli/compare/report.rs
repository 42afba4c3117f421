//! A suite's results as JUnit XML and as one HTML page. Whatever came from a user is escaped.

use super::suite::{Case, Suite};
use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{Vec3, uvec2};
use whitecap_film::compare::{Comparison, Figures};
use whitecap_film::file::png;
use whitecap_film::{Image, Window};

/// What the encoded values above one are divided by, which keeps six stops of them. report.html undoes it.
const HIGHLIGHT_RANGE: f32 = 6.0;

/// As PNG files in data URLs.
pub struct Pictures {
    window: Window,
    reference: String,
    image: String,
    heat_map: String,
}

impl Pictures {
    pub fn of(comparison: &Comparison) -> Self {
        let window = comparison.image.window;
        Self {
            window,
            reference: data_url(&with_highlights(&comparison.reference)),
            image: data_url(&with_highlights(&comparison.image)),
            heat_map: data_url(&png::encode(window.size, &comparison.heat_map())),
        }
    }
}

fn data_url(png: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
}

/// The picture, and below it what that clips, for the page to show at a lower exposure.
fn with_highlights(image: &Image) -> Vec<u8> {
    let dimmed = |linear: f32| {
        if linear > 1.0 { png::linear_from_srgb(png::srgb_from_linear(linear) / HIGHLIGHT_RANGE) } else { 0.0 }
    };
    let colours = image.srgb_colours();
    let highlights: Vec<Vec3> = colours.iter().map(|colour| colour.map(dimmed)).collect();
    png::encode(image.window.size * uvec2(1, 2), &[colours, highlights].concat())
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

pub fn junit(suite: &Suite) -> String {
    let Suite { command, cases, .. } = suite;
    let tests = cases.len();
    let errors = cases.iter().filter(|case| case.figures.is_none()).count();
    let failures = cases.iter().filter(|case| !case.passed).count() - errors;
    let seconds: f64 = cases.iter().map(|case| case.seconds).sum();
    let elements: String = cases.iter().map(test_case).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="whitecap {command}" tests="{tests}" failures="{failures}" errors="{errors}" time="{seconds:.3}">
{elements}</testsuite>
</testsuites>
"#
    )
}

fn test_case(case: &Case) -> String {
    let Case { backend, seconds, .. } = case;
    let name = escape(&case.name);
    let message = escape(&case.conclusion);
    let fault = match case.figures {
        None => format!(r#"<error message="{message}"/>"#),
        Some(_) if !case.passed => format!(r#"<failure message="{message}"/>"#),
        Some(_) => String::new(),
    };
    let rows = case.figures.iter().flat_map(Figures::rows);
    let figures = Vec::from_iter(rows.map(|(name, value)| format!("{name} {value}"))).join(", ");
    format!(
        r#"<testcase classname="{backend}" name="{name}" time="{seconds:.3}">{fault}<system-out>{figures}</system-out></testcase>
"#
    )
}

fn score(case: &Case) -> f64 {
    case.figures.iter().flat_map(|figures| &figures.verdict).next().map_or(f64::INFINITY, |verdict| verdict.score)
}

pub fn html(suite: &Suite) -> String {
    let mut worst_first: Vec<_> = suite.cases.iter().collect();
    worst_first.sort_by(|a, b| a.passed.cmp(&b.passed).then(score(b).total_cmp(&score(a))));
    let sections: String = worst_first.into_iter().map(|case| section(case, suite.baseline)).collect();
    let head = concat!(include_str!("report.html"), "<script>\n", include_str!("report.js"), "</script>\n");
    format!("{head}<h1>Whitecap: {}</h1>\n{sections}", suite.summary())
}

fn section(case: &Case, baseline: &str) -> String {
    let status = case.status();
    let viewer = match (&case.figures, &case.pictures) {
        (Some(figures), Some(pictures)) => viewer(case, figures, pictures, baseline),
        _ => String::new(),
    };
    format!(
        "<section class=\"{status}\">\n<h2><b>{status}</b> {} <i>{}</i></h2>\n<pre>{}</pre>\n{viewer}\n</section>\n",
        escape(&case.name),
        case.backend,
        escape(&case.conclusion)
    )
}

/// The style's variables for the pictures' shape, for the region to mark and for the point to zoom in on.
fn geometry(window: Window, region: Window) -> String {
    let percent = |pixels: glam::UVec2| 100.0 * pixels.as_vec2() / window.size.as_vec2();
    let corner = percent(region.origin - window.origin);
    let size = percent(region.size);
    let centre = corner + size / 2.0;
    format!(
        "--shape:{}/{};--left:{}%;--top:{}%;--width:{}%;--height:{}%;--x:{}%;--y:{}%",
        window.size.x, window.size.y, corner.x, corner.y, size.x, size.y, centre.x, centre.y
    )
}

fn viewer(case: &Case, figures: &Figures, pictures: &Pictures, baseline: &str) -> String {
    let Pictures { window, reference, image, heat_map } = pictures;
    let backend = &case.backend;
    let region = figures.verdict.as_ref().filter(|verdict| !verdict.same()).map(|verdict| verdict.region);
    let geometry = geometry(*window, region.unwrap_or(*window));
    let mark = region.map(|region| format!(r#"<div class="zoomed"><mark title="Pixels {region}"></mark></div>"#));
    let mark = mark.unwrap_or_default();
    let rows: String = figures.rows().iter().map(|(name, value)| format!("<tr><th>{name}<td>{value}")).collect();
    let score = score(case);
    format!(
        r#"<div class="viewer" style="{geometry}">
<figure><div class="frame wipe">
<div class="zoomed picture" role="img" aria-label="{baseline}" style="background-image:url({reference})"></div>
<div class="right"><div class="zoomed picture" role="img" aria-label="{backend}" style="background-image:url({image})"></div></div>
{mark}<input type="range" name="divider" aria-label="Divider between the images" step="any"></div>
<figcaption><span>{baseline}</span><span>{backend}</span></figcaption></figure>
<figure><div class="frame heat" title="Drag to choose where to zoom"><img class="zoomed" alt="Heat map" src="{heat_map}">{mark}</div>
<figcaption><span>FLIP 0</span><span class="ramp"></span><span>1</span></figcaption></figure>
<table>{rows}<tr><th>score<td>{score:.2} (differs above 1)
<tr><th>zoom<td><input type="range" name="zoom" aria-label="Zoom" min="1" max="32" value="1"><output>1</output>×
<tr><th>exposure<td><input type="range" name="stops" aria-label="Exposure" min="-6" max="6" step="0.5" value="0"><output>0</output> stops</table>
</div>"#
    )
}
