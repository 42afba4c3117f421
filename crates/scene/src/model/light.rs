//! Lights.

use super::Spectrum;
use crate::assets::picture::Picture;
use glam::Vec3;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Light {
    pub kind: LightKind,
    /// Its intensity or radiance. Otherwise it is the white of its colour space.
    pub spectrum: Option<Spectrum>,
    pub scale: f32,
    /// What to scale it to, if positive: a power, or for a light at infinity an illuminance.
    pub power: Option<f32>,
    /// Whether the image of a sky or a goniometric light is of latitude and longitude, not in the equal-area mapping.
    pub is_latitude_longitude: bool,
    /// Whether that image's name is an EXR file's, whose channels pbrt weighs in another order.
    pub is_exr: bool,
}

#[derive(Clone)]
pub(crate) enum LightKind {
    Point {
        position: Vec3,
    },
    /// Both angles are in degrees from the axis. It fades over the outer `penumbra`.
    Spot {
        from: Vec3,
        to: Vec3,
        cone_angle: f32,
        penumbra: f32,
    },
    Goniometric {
        image: Arc<Picture>,
    },
    Projection {
        image: Arc<Picture>,
        field_of_view: f32,
    },
    Distant {
        from: Vec3,
        to: Vec3,
    },
    /// The portal's corners are in world space, whatever the transform.
    Sky {
        image: Option<Arc<Picture>>,
        portal: Option<[Vec3; 4]>,
    },
    /// The emission of the shapes that refer to it.
    Area {
        image: Option<Arc<Picture>>,
        two_sided: bool,
    },
}

impl Light {
    pub fn is_at_infinity(&self) -> bool {
        matches!(self.kind, LightKind::Distant { .. } | LightKind::Sky { .. })
    }

    /// The image that covers all directions, if it has one.
    pub fn panorama(&self) -> Option<&Arc<Picture>> {
        match &self.kind {
            LightKind::Goniometric { image } | LightKind::Sky { image: Some(image), .. } => Some(image),
            _ => None,
        }
    }

    pub fn is_area(&self) -> bool {
        matches!(self.kind, LightKind::Area { .. })
    }
}
