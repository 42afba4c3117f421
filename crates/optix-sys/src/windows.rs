//! Finds nvoptix.dll, which is not on the search path: it lies beside the card's OpenGL driver, in the driver store.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::*;
use windows_sys::Win32::System::Registry::{KEY_QUERY_VALUE, RRF_RT_ANY, RegCloseKey, RegGetValueW};
use windows_sys::w;

const LIBRARY: &str = "nvoptix.dll";

/// Where to try, in order. Old drivers kept the library in the system folder.
pub fn library_paths() -> Vec<OsString> {
    let display_adapters = w!("{4d36e968-e325-11ce-bfc1-08002be10318}");
    let filter = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
    let mut ids = vec![0u16; 1 << 16];
    // SAFETY: the list has the length given. A failure leaves it empty.
    unsafe { CM_Get_Device_ID_ListW(display_adapters, ids.as_mut_ptr(), ids.len() as u32, filter) };
    let adapters = ids.split_inclusive(|&unit| unit == 0).take_while(|id| id.len() > 1);
    let in_store = adapters.filter_map(opengl_driver).map(|driver| driver.with_file_name(LIBRARY));
    let in_system = std::env::var_os("SystemRoot").map(|root| PathBuf::from(root).join("System32").join(LIBRARY));
    in_store.chain(in_system).map(PathBuf::into_os_string).collect()
}

/// `id` ends in a zero.
fn opengl_driver(id: &[u16]) -> Option<PathBuf> {
    let (mut node, mut key, mut path) = (0, null_mut(), [0u16; 2048]);
    let mut size = size_of_val(&path) as u32;
    // SAFETY: the strings end in zeros, `path` has the size given, and the key is open until it is closed.
    let status = unsafe {
        if CM_Locate_DevNodeW(&mut node, id.as_ptr(), CM_LOCATE_DEVNODE_NORMAL) != CR_SUCCESS
            || CM_Open_DevNode_Key(
                node,
                KEY_QUERY_VALUE,
                0,
                RegDisposition_OpenExisting,
                &mut key,
                CM_REGISTRY_SOFTWARE,
            ) != CR_SUCCESS
        {
            return None;
        }
        let status = RegGetValueW(
            key,
            null(),
            w!("OpenGLDriverName"),
            RRF_RT_ANY,
            null_mut(),
            path.as_mut_ptr().cast(),
            &mut size,
        );
        RegCloseKey(key);
        status
    };
    let first = path.split(|&unit| unit == 0).next()?;
    (status == 0).then(|| OsString::from_wide(first).into())
}
