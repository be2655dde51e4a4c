use mimalloc::MiMalloc;
use skewsim::memory::Refusing;

/// The system allocator returns page buffers to the kernel at once, and `profile` then waits for page faults.
#[global_allocator]
static ALLOCATOR: Refusing<MiMalloc> = Refusing(MiMalloc);

fn main() -> std::process::ExitCode {
    skewsim::cli::main()
}
