//! Watching, stopping, resuming and merging.

use crate::sandbox::{SCENE, Sandbox};
use glam::Vec3;
use std::io::Read;
use std::net::TcpListener;
use whitecap_film::compare::Measure;

on_every_backend!(the_error_is_logged_after_each_pass);

fn the_error_is_logged_after_each_pass(backend: &str) {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{backend} --spp 128 --seed 1 scene.pbrt")).exits(0);
    let image = sandbox
        .render(&format!("{backend} --pixelbounds 0,32,8,24 --mse-reference-image named.exr --mse-reference-out log"));
    let parse = |line: &str| line.split_once(", ").map(|(a, b)| (a.parse::<u32>().unwrap(), b.parse::<f64>().unwrap()));
    let (samples, errors): (Vec<_>, Vec<_>) = sandbox.text("log").lines().filter_map(parse).unzip();
    assert_eq!(samples, [1, 2, 4, 8, 16]);
    let expected =
        Measure::Squared.mean(&image.colours(), &sandbox.image("named.exr").cropped(image.window).unwrap().colours());
    assert!((errors[4] / expected - 1.0).abs() < 1e-6 && errors[4] < errors[0]);
}

fn convergence_rows(sandbox: &Sandbox) -> Vec<Vec<f64>> {
    let text = sandbox.text("errors.csv");
    let rows = text.strip_prefix("seconds,samples,mse,mrse,flip\n").unwrap().lines();
    rows.map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

#[test]
fn the_convergence_table_has_the_figures_of_diff_and_goes_on_after_a_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.run("--cpu --spp 64 --seed 1 scene.pbrt").exits(0);
    let flags =
        "--cpu --mse-reference-image named.exr --convergence errors.csv --checkpoint state -o out.exr scene.pbrt";
    sandbox.run(&format!("{flags} --quiet --seed 1")).exits(0).says("share noise");
    assert!(!sandbox.run(&format!("{flags} --time-limit 0")).exits(0).stderr.contains("share noise"));
    sandbox.run(&format!("{flags} --resume")).exits(0);
    let rows = convergence_rows(&sandbox);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[1])), [1.0, 2.0, 4.0, 8.0, 16.0]);
    assert!(rows.is_sorted_by_key(|row| row[0]));
    let figures = sandbox.run("diff --json out.exr named.exr").json();
    for (name, logged) in ["mse", "mrse", "flip"].into_iter().zip(&rows[4][2..]) {
        assert!((logged / figures[name].as_f64().unwrap() - 1.0).abs() < 1e-4, "{name}");
    }
    sandbox.run("--cpu --convergence errors.csv scene.pbrt").exits(2).says("--mse-reference-image");
    sandbox.run("--cpu --mse-reference-image named.exr scene.pbrt").exits(2).says("--convergence");
}

/// A step that no render could finish stands for one that would overrun the limit.
#[test]
fn the_time_limit_cuts_a_step_of_the_error_log_short() {
    let sandbox = Sandbox::new();
    sandbox.run("--cpu --seed 1 scene.pbrt").exits(0);
    let flags = "--cpu --mse-reference-image named.exr --convergence errors.csv --time-limit 50ms";
    let header = sandbox.render(&format!("{flags} --spp 1048576 --pass-samples 1048576")).header;
    let [row] = &convergence_rows(&sandbox)[..] else { panic!("not one row") };
    assert!(row[1] < 1048576.0 && header.samples_per_pixel == Some(row[1] as u32));
    assert!((row[0] - f64::from(header.render_seconds.unwrap())).abs() < 1e-5);
}

#[test]
#[cfg(unix)]
fn a_signal_finishes_the_pass_and_writes_the_image_with_its_layers() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let sandbox = Sandbox::new();
        let endless = "--cpu --quiet --aov all --spp 1000000000 --time-limit 2m --write-partial-images --checkpoint state scene.pbrt";
        let mut render = sandbox.command(endless).spawn().unwrap();
        while !sandbox.path("named.exr").exists() && render.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", render.id())]).status().unwrap();
        assert_eq!(render.wait().unwrap().code(), Some(code));

        let image = sandbox.image("named.exr");
        let taken = image.header.samples_per_pixel.unwrap();
        assert_eq!(whitecap_film::checkpoint::read(&sandbox.path("state")).unwrap().0.samples, 0..taken);
        assert!(image.channels == sandbox.render(&format!("--cpu --aov all --spp {taken}")).channels);
    }
}

#[test]
fn a_checkpoint_refuses_another_render_and_damage() {
    let sandbox = Sandbox::new();
    let resume = |flags: &str| sandbox.run(&format!("--cpu --checkpoint state --resume {flags} scene.pbrt"));
    resume("").exits(0).says("starts from nothing");
    resume("--spp 20").exits(0).says("with 16 spp");
    resume("--seed 2").exits(2).says("--seed is 2, not 0");
    resume("--pixel 1,1").exits(2).says("the pixels are 1,2,1,2");
    resume("--sample-range 4:8").exits(2).says("first sample");
    resume("--sample-range 0:8").exits(2).says("the samples end at 8, and the checkpoint's go on to 20");
    resume("--integrator path").exits(2).says("the path tracer is path, not volpath");
    resume("--fov 20").exits(2).says("--fov is 20");
    resume("--spp 8").exits(2).says("the samples end at 8");
    sandbox.write("scene.pbrt", SCENE.replace("0.7 0.5 0.3", "0.7 0.5 0.4"));
    resume("").exits(2).says("scene's files");
    sandbox.write("state", &std::fs::read(sandbox.path("state")).unwrap()[..999]);
    resume("").exits(1).says("state: the checkpoint is damaged");
}

#[test]
fn a_checkpoint_notices_textures_that_were_swapped_but_not_a_move() {
    let texture = |name| format!(r#"Texture "{name}" "float" "imagemap" "string filename" "{name}.pfm""#);
    let material = r#"Material "conductor" "texture uroughness" "a" "texture vroughness" "b" Shape "disk""#;
    let scene = format!("{SCENE} {} {} {material}", texture("a"), texture("b"));
    let sandbox = Sandbox::new();
    let resume_in = |folder: &str, values: [f32; 2]| {
        for (name, value) in ["a", "b"].iter().zip(values) {
            sandbox.write(&format!("{folder}/{name}.pfm"), [b"Pf\n1 1\n-1\n", &value.to_le_bytes()[..]].concat());
        }
        sandbox.write(&format!("{folder}/scene.pbrt"), &scene);
        sandbox.run(&format!("--cpu --checkpoint state --resume {folder}/scene.pbrt"))
    };
    resume_in("first", [0.1, 0.9]).exits(0);
    resume_in("moved", [0.1, 0.9]).exits(0).says("Resuming");
    resume_in("first", [0.9, 0.1]).exits(2).says("order of the scene's files");
    sandbox.run("--cpu -o first/a.pfm first/scene.pbrt").exits(2).says("would overwrite a file of the scene");
}

#[test]
fn merge_refuses_what_does_not_fit_and_reports_gaps() {
    let sandbox = Sandbox::new();
    for (name, flags) in [("a", "0:8"), ("b", "6:16"), ("c", "8:16 --seed 1"), ("d", "8:12")] {
        sandbox.run(&format!("--cpu --sample-range {flags} -o {name}.exr scene.pbrt")).exits(0);
    }
    sandbox.run("merge a.exr b.exr -o all.exr").exits(2).says("b.exr and a.exr overlap");
    sandbox.run("merge a.exr c.exr -o all.exr").exits(2).says("--seed");
    assert!(!sandbox.path("all.exr").exists());
    sandbox.run("merge a.exr d.exr -o all.exr").exits(1).says("lack samples 12:16");
    sandbox.run("merge a.exr d.exr -o all.exr --allow-gaps").exits(0);
    assert_eq!(sandbox.image("all.exr").header.samples_per_pixel, Some(12));
}

/// The fields of a packet of tev's protocol, in order.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        self.0.split_off(..N).unwrap().try_into().unwrap()
    }

    fn number(&mut self) -> usize {
        u32::from_le_bytes(self.take()) as usize
    }

    fn text(&mut self) -> &'a str {
        let bytes = self.0.split_off(..=self.0.iter().position(|&byte| byte == 0).unwrap()).unwrap();
        std::str::from_utf8(&bytes[..bytes.len() - 1]).unwrap()
    }

    fn channel_names(&mut self) -> Vec<&'a str> {
        (0..self.number()).map(|_| self.text()).collect()
    }
}

/// The picture after each update that ends at the bottom row.
fn decode_frames(stream: &[u8]) -> Vec<Vec<Vec3>> {
    const CREATE: u8 = 4;
    const UPDATE: u8 = 6;
    let mut stream = Fields(stream);
    let mut width = 0;
    let mut picture = Vec::new();
    let mut frames = Vec::new();
    while !stream.0.is_empty() {
        let length = stream.number();
        let mut packet = Fields(stream.0.split_off(..length - 4).unwrap());
        let [kind, _grab_focus] = packet.take();
        assert_eq!(packet.text(), "out.exr");
        if kind == CREATE {
            width = packet.number();
            picture = vec![Vec3::NAN; width * packet.number()];
        }
        assert_eq!(packet.channel_names(), ["R", "G", "B"]);
        if kind == UPDATE {
            let [x, y, columns, rows] = std::array::from_fn(|_| packet.number());
            let [offsets, strides] = [(); 2].map(|()| [(); 3].map(|()| u64::from_le_bytes(packet.take()) as usize));
            let (floats, _) = packet.0.as_chunks();
            for index in 0..columns * rows {
                let colour =
                    [0, 1, 2].map(|channel| f32::from_le_bytes(floats[offsets[channel] + index * strides[channel]]));
                picture[(y + index / columns) * width + x + index % columns] = colour.into();
            }
            frames.extend(((y + rows) * width == picture.len()).then(|| picture.clone()));
        }
    }
    frames
}

/// The flag for a listener on this machine that takes one connection and reads up to `limit` bytes.
fn viewer(limit: u64) -> (String, std::thread::JoinHandle<Vec<u8>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--display-server {}", listener.local_addr().unwrap());
    let listen = move || {
        let mut bytes = Vec::new();
        listener.accept().unwrap().0.take(limit).read_to_end(&mut bytes).unwrap();
        bytes
    };
    (flag, std::thread::spawn(listen))
}

#[test]
fn a_viewer_sees_the_passes_and_then_the_image() {
    let (flag, received) = viewer(u64::MAX);
    let image = Sandbox::new().render(&format!("--cpu --resolution 300x240 --spp 2 --maxdepth 1 {flag}"));
    let frames = decode_frames(&received.join().unwrap());
    assert!(frames.len() == 2 && frames[0] != frames[1] && frames[1] == image.colours());
}

#[test]
fn a_viewer_that_quits_or_never_reads_does_not_stop_the_render() {
    let (quitter, _) = viewer(100);
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    for flag in [quitter, format!("--display-server {}", deaf.local_addr().unwrap())] {
        let image = Sandbox::new().render(&format!("--cpu --resolution 800x600 --spp 2 --maxdepth 0 {flag}"));
        assert_eq!(image.header.samples_per_pixel, Some(2));
    }
}
