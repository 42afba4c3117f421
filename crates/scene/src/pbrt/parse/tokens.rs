//! The words, numbers and strings of a scene. They run on from the end of an included file into the one around it.

use crate::diagnostics::{Error, Location, Result};
use std::borrow::Cow;
use std::rc::Rc;

/// A position in one file.
#[derive(Clone)]
pub(super) struct Cursor {
    pub text: Rc<String>,
    pub at: Location,
}

pub(super) struct Tokens {
    current: Cursor,
    /// The files to go on with, last first.
    outer: Vec<Cursor>,
}

/// DOS editors end a file with 0x1a.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r' | 0x1a)
}

fn ends_word(byte: u8) -> bool {
    is_blank(byte) || matches!(byte, b'"' | b'[' | b']' | b'#')
}

/// And without the blanks at its end.
fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or("").trim_end_matches(|character| u8::try_from(character).is_ok_and(is_blank))
}

impl Tokens {
    pub fn new(start: Cursor) -> Self {
        Self { current: start, outer: Vec::new() }
    }

    pub fn include(&mut self, start: Cursor) {
        self.outer.push(std::mem::replace(&mut self.current, start));
    }

    pub fn open_files(&self) -> impl Iterator<Item = u32> {
        self.outer.iter().chain([&self.current]).map(|cursor| cursor.at.file)
    }

    /// Whether this is the last word of one of the open files, comments apart.
    pub fn ends_with(&self, word: &str) -> bool {
        self.outer.iter().chain([&self.current]).any(|cursor| {
            let mut lines = cursor.text.rsplit(['\n', '\r']).map(without_comment);
            lines.find(|line| !line.is_empty()).is_some_and(|line| line.ends_with(word))
        })
    }

    #[inline]
    fn rest(&self) -> &[u8] {
        &self.current.text.as_bytes()[self.current.at.offset..]
    }

    /// Moves to the next token, and returns its first byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest().first() {
                Some(b'\n' | b'\r') => self.pass_line_end(),
                Some(&byte) if is_blank(byte) => self.current.at.offset += 1,
                Some(b'#') => self.current.at.offset += self.length_until(|byte| matches!(byte, b'\n' | b'\r')),
                Some(&byte) => return Some(byte),
                None => self.current = self.outer.pop()?,
            }
        }
    }

    fn pass_line_end(&mut self) {
        self.current.at.offset += if self.rest().starts_with(b"\r\n") { 2 } else { 1 };
        self.current.at.line = self.current.at.line.saturating_add(1);
    }

    fn length_until(&self, ends: impl Fn(u8) -> bool) -> usize {
        self.rest().iter().position(|&byte| ends(byte)).unwrap_or(self.rest().len())
    }

    /// Of the next token.
    pub fn location(&mut self) -> Location {
        self.peek();
        self.current.at
    }

    /// Takes the next token if it is this bracket.
    #[inline]
    pub fn take(&mut self, bracket: u8) -> bool {
        let found = self.peek() == Some(bracket);
        self.current.at.offset += usize::from(found);
        found
    }

    /// The next token if it is neither a string nor a bracket, otherwise nothing. It is not taken.
    pub fn word(&mut self) -> &str {
        let start = self.location().offset;
        &self.current.text[start..start + self.length_until(ends_word)]
    }

    /// Passes over one token of any kind.
    pub fn skip(&mut self) {
        let length = match self.peek() {
            Some(b'"') => self.string_length().unwrap_or_else(|line_length| line_length),
            Some(_) => self.length_until(ends_word).max(1),
            None => 0,
        };
        self.current.at.offset += length;
    }

    /// The next string's length with its quotes. If it is not closed, the error is the distance to the line's end.
    fn string_length(&self) -> Result<usize, usize> {
        let rest = self.rest();
        let mut index = 1;
        loop {
            match rest[index..] {
                [b'"', ..] => return Ok(index + 1),
                [] | [b'\n' | b'\r', ..] => return Err(index),
                [b'\\', b'\\' | b'"', ..] => index += 2,
                _ => index += 1,
            }
        }
    }

    /// Only `\\` and `\"` are escapes, so that `maps\tiles.png` stays a path.
    pub fn string(&mut self) -> Result<Cow<'_, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string in straight double quotes"));
        }
        let start = self.current.at;
        let length = self.string_length().map_err(|_| Error::at(start, "this string has no closing quote"))?;
        self.current.at.offset += length;
        let inner = &self.current.text[start.offset + 1..start.offset + length - 1];
        Ok(if inner.contains('\\') { inner.replace("\\\\", "\\").replace("\\\"", "\"").into() } else { inner.into() })
    }

    /// Takes `length` bytes if they are a whole token.
    #[inline]
    fn take_word(&mut self, length: usize) -> bool {
        let whole = self.rest().get(length).is_none_or(|&byte| ends_word(byte));
        self.current.at.offset += if whole { length } else { 0 };
        whole
    }

    /// Takes a number that is finite, even as an `f32`.
    #[inline]
    pub fn number<T: fast_float2::FastFloat + Into<f64>>(&mut self) -> Result<T> {
        self.peek();
        match fast_float2::parse_partial::<T, _>(self.rest()) {
            Ok((value, _)) if !(value.into() as f32).is_finite() => Err(self.expected("a finite number")),
            Ok((value, length)) if self.take_word(length) => Ok(value),
            _ => Err(self.expected("a number")),
        }
    }

    /// `3.0` and `1e3` are taken too.
    #[inline]
    pub fn integer(&mut self) -> Result<i32> {
        self.peek();
        let digits = self.rest().iter().take(9).take_while(|byte| byte.is_ascii_digit());
        let (value, length) =
            digits.fold((0, 0), |(value, length), digit| (value * 10 + i32::from(digit - b'0'), length + 1));
        if length > 0 && self.take_word(length) {
            return Ok(value);
        }
        let start = self.current.at;
        match self.number::<f64>() {
            Ok(value) if f64::from(value as i32) == value => Ok(value as i32),
            _ => {
                self.current.at = start;
                Err(self.expected("a whole number that fits in 32 bits"))
            }
        }
    }

    /// With or without quotes.
    pub fn bool(&mut self) -> Result<bool> {
        let value = self.word() == "true" || self.rest().starts_with(b"\"true\"");
        if !value && self.word() != "false" && !self.rest().starts_with(b"\"false\"") {
            return Err(self.expected("true or false"));
        }
        self.skip();
        Ok(value)
    }

    /// The error that the next token is not `what`.
    #[cold]
    pub fn expected(&mut self, what: &str) -> Error {
        let found = match self.peek() {
            None => "the end of the file".into(),
            Some(b'"') => "a string".into(),
            Some(bracket @ (b'[' | b']')) => format!("`{}`", char::from(bracket)),
            Some(_) => format!("`{}`", self.word().chars().take(40).flat_map(char::escape_debug).collect::<String>()),
        };
        Error::at(self.current.at, format!("expected {what}, found {found}"))
    }
}
