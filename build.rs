//! Compiles proto/ with protox, so that building needs no `protoc`, and chooses how the binary is linked.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    // A binary that can load at any address is patched at every start, which costs each process
    // about 2 ms and 1 MB. There are many: one for each command, hook and pane.
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" && env::var("CARGO_CFG_TARGET_ENV")? == "gnu" {
        println!("cargo:rustc-link-arg-bins=-no-pie");
    }

    let mut files = Vec::new();
    for entry in fs::read_dir("proto/mission/v1")? {
        files.push(entry?.path());
    }
    files.sort();

    let descriptors = protox::compile(files, ["proto"])?;
    let encoded = descriptors.encode_to_vec();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), &encoded)?;

    tonic_prost_build::configure()
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        .compile_fds(descriptors)?;
    pbjson_build::Builder::new().register_descriptors(&encoded)?.emit_fields().build(&[".mission"])?;
    Ok(())
}
