//! What scheduling must achieve. That it keeps the meaning is the business of the random programs.

use ptx2amd::{Emit, OptimizationLevel};
use ptx2amd_tests::{compile, listing, options, with_header};

/// The body finds the address of the thread's word in `%at`, and leaves its result in `%x`.
fn kernel(body: impl Iterator<Item = String>) -> String {
    let body: String = body.collect();
    with_header(&format!(
        ".visible .entry k(.param .u64 data) .maxntid 64 {{
            .reg .b32 %x, %w<200>; .reg .b64 %at;
            ld.param.u64 %at, [data]; mov.u32 %x, %tid.x; mad.wide.u32 %at, %x, 4, %at;
            {body}
            st.global.u32 [%at], %x;
        }}"
    ))
}

fn load(word: usize) -> String {
    format!("ld.global.u32 %w{word}, [%at+{}];\n", 16 * word)
}

fn mix(word: usize) -> String {
    format!("mad.lo.u32 %x, %x, %x, %w{word};\n")
}

fn loads_before_the_first_wait(ptx: &str, level: OptimizationLevel) -> usize {
    let mut options = options("gfx1100");
    options.optimization = level;
    let assembly = listing(ptx, &options, Emit::Assembly);
    assembly.lines().take_while(|line| !line.contains("vmcnt")).filter(|line| line.contains("global_load")).count()
}

#[test]
fn loads_start_together_at_the_highest_level() {
    let ptx = kernel((0..8).map(|word| load(word) + &mix(word)));
    assert_eq!(loads_before_the_first_wait(&ptx, OptimizationLevel::Full), 8);
    assert_eq!(loads_before_the_first_wait(&ptx, OptimizationLevel::Basic), 1);
}

#[test]
fn loads_stay_behind_a_store_that_may_reach_them() {
    let store = "{ .reg .b64 %to; mad.wide.u32 %to, %x, 4, %at; st.global.u32 [%to], %x; }\n";
    let ptx = kernel((0..8).map(|word| load(word) + &mix(word) + store));
    assert_eq!(loads_before_the_first_wait(&ptx, OptimizationLevel::Full), 1);
}

#[test]
fn early_loads_sink_until_they_cost_no_occupancy() {
    let output = compile(&kernel((0..200).map(load).chain((0..200).map(mix))), &options("gfx1100"));
    assert_eq!(output.kernels[0].occupancy, 16);
}
