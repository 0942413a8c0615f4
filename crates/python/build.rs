fn main() {
    // maturin passes these itself. Without them, a plain `cargo build --workspace` fails to link on macOS.
    pyo3_build_config::add_extension_module_link_args();
}
