//! The best split of a leaf, from its histograms. Each lane of a vector scans one feature.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

use super::bins::{BinnedTable, Feature, FeatureKind};
use super::histogram::PanelBin;
use super::sample::PANEL;
use super::settings::Settings;
use super::sums::{Sums, Units};
use crate::random::uniform_lanes;

/// What the scan needs to know about a panel's features, with a bit or an entry for each.
#[derive(Clone, Copy, Default)]
pub(super) struct PanelKinds {
    used: u64,
    categories: u64,
    with_missing: u64,
    /// 1 if rising, −1 if falling, and otherwise 0.
    pub directions: [f32; PANEL],
}

impl PanelKinds {
    pub fn new(table: &BinnedTable, features: &[u32]) -> Self {
        let mut kinds = Self::default();
        for (lane, &feature) in features.iter().enumerate() {
            let Feature { kind, has_missing, .. } = table.features[feature as usize];
            kinds.used |= 1 << lane;
            kinds.with_missing |= u64::from(has_missing) << lane;
            match kind {
                FeatureKind::Number => {}
                FeatureKind::Rising => kinds.directions[lane] = 1.0,
                FeatureKind::Falling => kinds.directions[lane] = -1.0,
                FeatureKind::Category => kinds.categories |= 1 << lane,
            }
        }
        kinds
    }
}

/// A split of the feature in one lane: the bins `low..=high` stay.
#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub gain: f32,
    pub lane: usize,
    pub low: usize,
    pub high: usize,
}

/// Gradients and hessians of every lane.
#[derive(Clone, Copy)]
struct Lanes<S: Simd>(i32x16<S>, i32x16<S>);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn of(simd: S, bin: &PanelBin) -> Self {
        let [first, second]: [[i32; PANEL]; 2] = bytemuck::cast(*bin);
        let (low, high) =
            i32x16::simd_from(simd, first).deinterleave(i32x16::simd_from(simd, second));
        if cfg!(target_endian = "little") { Self(high, low) } else { Self(low, high) }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    #[inline(always)]
    fn or_else(self, keep: mask32x16<S>, other: Self) -> Self {
        Self(keep.select(self.0, other.0), keep.select(self.1, other.1))
    }
}

/// The best offer so far in each lane, with sums measured in the hessian's unit.
struct Scan<S: Simd> {
    total: Lanes<S>,
    l2: f32,
    min_hessian: i32,
    directions: Option<f32x16<S>>,
    scores: f32x16<S>,
    /// The offer's highest bin, times 2, plus 1 if it is of the second form.
    choices: i32x16<S>,
}

impl<S: Simd> Scan<S> {
    #[inline(always)]
    fn offer(&mut self, stay: Lanes<S>, choice: i32x16<S>) {
        let go = Lanes(self.total.0 - stay.0, self.total.1 - stay.1);
        let (stay_g, go_g): (f32x16<S>, f32x16<S>) = (stay.0.to_float(), go.0.to_float());
        let stay_h = stay.1.to_float::<f32x16<S>>() + self.l2;
        let go_h = go.1.to_float::<f32x16<S>>() + self.l2;
        let (stay_pull, go_pull) = (stay_g * go_h, go_g * stay_h);
        let score = (stay_g * stay_pull + go_g * go_pull) / (stay_h * go_h);
        let mut better = score.simd_gt(self.scores) & stay.1.min(go.1).simd_ge(self.min_hessian);
        if let Some(directions) = self.directions {
            better &= ((stay_pull - go_pull) * directions).simd_ge(0.0);
        }
        self.scores = better.select(score, self.scores);
        self.choices = better.select(choice, self.choices);
    }
}

/// Returns the panel's best split, whose gain is 0 if there is none.
///
/// Each bin is offered in two forms. In the first, the bins from 1 up to it stay. In the second,
/// missing values stay with them or, for a category, the bin stays alone.
#[inline(always)]
pub(super) fn best_split<S: Simd>(
    simd: S,
    bins: &[PanelBin],
    kinds: &PanelKinds,
    (total, units): (Sums, Units),
    settings: &Settings,
    key: u32,
) -> Candidate {
    let (zero, total) = (i32x16::splat(simd, 0), Lanes::of(simd, &PanelBin([total; PANEL])));
    let mut scan = Scan {
        total,
        l2: (settings.l2 / units.hessian).min(1e15),
        min_hessian: ((settings.min_hessian / units.hessian) as i32).max(1),
        directions: (kinds.directions != [0.0; PANEL])
            .then_some(f32x16::simd_from(simd, kinds.directions)),
        scores: f32x16::splat(simd, 0.0),
        choices: zero,
    };
    let categories = mask32x16::from_bitmask(simd, kinds.categories);
    let (missing, mut below) = (Lanes::of(simd, &bins[0]), Lanes(zero, zero));
    let two_forms = kinds.categories | kinds.with_missing != 0;
    if settings.random_thresholds {
        let (chosen, mut alone) = (random_bins(simd, bins, categories, key), below);
        for bin in 1..bins.len() {
            let own = Lanes::of(simd, &bins[bin]);
            below = below.plus(own).or_else(chosen.simd_ge(bin as i32), below);
            alone = own.or_else(chosen.simd_eq(bin as i32), alone);
        }
        scan.offer(below, chosen * 2);
        scan.offer(alone.or_else(categories, below.plus(missing)), chosen * 2 + 1);
    } else {
        let mut choice = zero;
        for bin in &bins[1..] {
            let own = Lanes::of(simd, bin);
            (below, choice) = (below.plus(own), choice + 2);
            scan.offer(below, choice);
            if two_forms {
                scan.offer(own.or_else(categories, below.plus(missing)), choice + 1);
            }
        }
    }
    // Missing against present, which one random threshold would seldom offer.
    scan.offer(missing, zero + 1);

    let gradient: f32x16<S> = total.0.to_float();
    let unsplit = gradient * gradient / (total.1.to_float::<f32x16<S>>() + scan.l2);
    let luck = uniform_lanes(simd, !key) * -settings.gain_noise + 1.0;
    let gains: [f32; PANEL] = ((scan.scores - unsplit) * luck).into();
    let mut lane = 0;
    for other in 1..kinds.used.count_ones() as usize {
        lane = if gains[other] > gains[lane] { other } else { lane };
    }
    let choice = scan.choices[lane] as usize;
    let (high, is_category) = (choice / 2, kinds.categories >> lane & 1 == 1);
    let low = match choice % 2 {
        0 => 1,
        _ if is_category => high,
        _ => 0,
    };
    let gain = gains[lane].max(0.0) * (units.gradient / units.hessian * units.gradient);
    Candidate { gain, lane, low, high }
}

/// A random bin for each lane, from its first bin that holds rows to just before its last.
#[inline(always)]
fn random_bins<S: Simd>(
    simd: S,
    bins: &[PanelBin],
    categories: mask32x16<S>,
    key: u32,
) -> i32x16<S> {
    let mut first = i32x16::splat(simd, bins.len() as i32 - 1);
    let mut last = i32x16::splat(simd, 1);
    for bin in 1..bins.len() {
        let (held, here) = (Lanes::of(simd, &bins[bin]).1.simd_gt(0), bin as i32);
        first = held.select(first.min(here), first);
        last = held.select(i32x16::splat(simd, here), last);
    }
    // The last category can stand alone.
    let count = categories.select(last + 1, last).max(first) - first;
    first + (count.to_float::<f32x16<S>>() * uniform_lanes(simd, key)).to_int::<i32x16<S>>()
}
