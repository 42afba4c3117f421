//! Streams the image to tev. All that touches the network is on its own thread, so no viewer can hold up a render.

use glam::{UVec2, Vec3};
use std::io;
use std::net::TcpStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use tev_client::{PacketCreateImage, PacketUpdateImage, TevClient};
use whitecap_film::channels;

/// How long a viewer may take over one packet, and over the final image.
const PATIENCE: Duration = Duration::from_secs(3);
const PIXELS_PER_PACKET: usize = 1 << 16;

pub struct Preview {
    frames: Sender<Vec<Vec3>>,
    /// One message for each frame that has been dealt with.
    receipts: Receiver<()>,
    in_flight: bool,
}

impl Preview {
    pub fn start(address: String, name: String, size: UVec2) -> Self {
        let (frames, inbox) = mpsc::channel::<Vec<Vec3>>();
        let (outbox, receipts) = mpsc::channel();
        std::thread::spawn(move || {
            let mut viewer = None;
            let mut warned = false;
            for frame in inbox {
                // A viewer that starts late, or again, is picked up at the next frame.
                let connected = viewer.take().map_or_else(|| connect(&address, &name, size), Ok);
                match connected.and_then(|mut client| send(&mut client, &name, size, &frame).map(|()| client)) {
                    Ok(client) => viewer = Some(client),
                    Err(cause) if !std::mem::replace(&mut warned, true) => {
                        log::warn!("no viewer at {address} ({cause}); the render goes on");
                    }
                    Err(_) => {}
                }
                let _ = outbox.send(());
            }
        });
        Self { frames, receipts, in_flight: false }
    }

    /// Whether the previous frame has gone.
    pub fn is_ready(&mut self) -> bool {
        self.in_flight &= self.receipts.try_recv().is_err();
        !self.in_flight
    }

    pub fn show(&mut self, colours: Vec<Vec3>) {
        self.in_flight = self.frames.send(colours).is_ok();
    }

    pub fn finish(mut self, colours: Vec<Vec3>) {
        let frames_left = 1 + usize::from(!self.is_ready());
        self.show(colours);
        let _ = (0..frames_left).try_for_each(|_| self.receipts.recv_timeout(PATIENCE));
    }
}

fn connect(address: &str, image_name: &str, size: UVec2) -> io::Result<TevClient> {
    let socket = TcpStream::connect(address)?;
    socket.set_write_timeout(Some(PATIENCE))?;
    let mut client = TevClient::wrap(socket);
    let (width, height) = size.into();
    client.send(PacketCreateImage { image_name, grab_focus: true, width, height, channel_names: &channels::COLOUR })?;
    Ok(client)
}

fn send(client: &mut TevClient, image_name: &str, size: UVec2, colours: &[Vec3]) -> io::Result<()> {
    let width = size.x as usize;
    let rows = PIXELS_PER_PACKET.div_ceil(width);
    colours.chunks(rows * width).enumerate().try_for_each(|(index, band)| {
        client.send(PacketUpdateImage {
            image_name,
            grab_focus: false,
            channel_names: &channels::COLOUR,
            channel_offsets: &[0, 1, 2],
            channel_strides: &[3, 3, 3],
            x: 0,
            y: (index * rows) as u32,
            width: size.x,
            height: (band.len() / width) as u32,
            data: &Vec::from_iter(band.iter().flat_map(Vec3::to_array)),
        })
    })
}
