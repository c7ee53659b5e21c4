//! Each timed row's sides under criterion, which compares one build with the one before.

use criterion::{Criterion, Throughput};
use wardian_benches::{Gauge, rows, time_step};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for row in rows::all().iter().filter(|row| matches!(row.gauge, Gauge::Time { .. })) {
        let mut group = criterion.benchmark_group(row.name);
        group.throughput(Throughput::Elements(row.items as u64));
        for contender in row.contenders() {
            // Set up on first use, since criterion never calls a benchmark that is filtered out.
            let mut side = None;
            group.bench_function(contender.name, |bencher| {
                let side =
                    side.get_or_insert_with(|| contender.set_up().unwrap_or_else(|why| panic!("{why}")));
                let mut step = || time_step(side.as_mut()).unwrap_or_else(|why| panic!("{why}"));
                bencher.iter_custom(|steps| (0..steps).map(|_| step()).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
