//! Cameras.

use crate::assets::picture::Picture;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Camera {
    pub kind: CameraKind,
    pub shutter_open: f32,
    pub shutter_close: f32,
}

impl Camera {
    pub fn exposure_time(&self) -> f32 {
        self.shutter_close - self.shutter_open
    }
}

#[derive(Clone)]
pub(crate) enum CameraKind {
    /// `field_of_view` is in degrees across the screen's shorter side.
    Perspective {
        screen: Screen,
        field_of_view: f32,
    },
    Orthographic(Screen),
    Spherical {
        equal_area: bool,
    },
    Realistic(Lens),
}

/// The image plane of a projection, and its thin lens.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    /// Otherwise the film's.
    pub aspect_ratio: Option<f32>,
    /// Left, right, bottom and top. Otherwise the shorter side runs from -1 to 1.
    pub window: Option<[f32; 4]>,
    pub lens_radius: f32,
    pub focal_distance: f32,
}

#[derive(Clone)]
pub(crate) struct Lens {
    /// From the scene to the film: each surface's radius, thickness, index of refraction and diameter, in millimetres.
    /// The stop has a radius of zero.
    pub surfaces: Arc<Vec<[f32; 4]>>,
    pub focus_distance: f32,
    /// In millimetres.
    pub aperture_diameter: f32,
    pub aperture: Aperture,
}

#[derive(Clone)]
pub(crate) enum Aperture {
    Round,
    Drawn(ApertureShape),
    Image(Arc<Picture>),
}

#[derive(Clone, Copy)]
pub(crate) enum ApertureShape {
    Gaussian,
    Square,
    Pentagon,
    Star,
}
