//! Walking rows down trees, many at a time and without branches.
//!
//! A row is a run of integer *keys*, and goes right at a node if its key exceeds the threshold.

use super::nodes::{Kind, Trees};

/// Walks in step, which hides the latency of each other's loads.
const ABREAST: usize = 16;
/// Steps between the sweeps that retire finished walks.
const STRIDE: usize = 5;
/// Walks started together. A small block takes several trees at once to reach it.
const WALKS: usize = 256;

/// A leaf is its own left child, and nothing exceeds its threshold.
#[derive(Clone, Copy)]
struct Node {
    threshold: u32,
    key: u32,
    left: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Place {
    /// Where the walk's row starts among the block's keys.
    start: u32,
    id: u32,
}

/// Walks under way, in two arrays of equal length.
struct Walks {
    nodes: Vec<u32>,
    places: Vec<Place>,
}

/// Nodes keep their positions in [`Trees`].
pub(super) struct Walker {
    roots: Vec<u32>,
    nodes: Vec<Node>,
    /// The largest position of a key that any node reads.
    last_key: usize,
    /// About how long one row takes.
    pub cycles: usize,
}

impl Walker {
    /// `test` gives the position of the key and the threshold for a split's position in the state.
    pub fn new(trees: &Trees, test: impl Fn(usize) -> (u32, u32)) -> Self {
        let nodes = trees.nodes.iter().enumerate().map(|(place, node)| match node.kind {
            Kind::Leaf { .. } => Node { threshold: u32::MAX, key: 0, left: place as u32 },
            Kind::Split { left } => {
                let (key, threshold) = test(node.source as usize);
                Node { threshold, key, left }
            }
        });
        let nodes: Vec<Node> = nodes.collect();
        Self {
            roots: trees.trees.iter().map(|tree| tree.start as u32).collect(),
            last_key: nodes.iter().map(|node| node.key as usize).max().unwrap_or(0),
            cycles: 2 * trees.total_depth() + 12 * trees.trees.len(),
            nodes,
        }
    }

    /// Shows `visit` each tree's number and the node at which each row ends, in the trees' order.
    ///
    /// `keys` has `width` values for each row, and one to spare. At each node, `read` may put
    /// another value in the key's place.
    pub fn find_leaves(
        &self,
        keys: &[u32],
        (n_rows, width): (usize, usize),
        read: impl Fn(usize, u32) -> u32,
        mut visit: impl FnMut(usize, &[u32]),
    ) {
        if n_rows == 0 || self.roots.is_empty() {
            return;
        }
        assert!((n_rows - 1) * width + self.last_key < keys.len().min(u32::MAX as usize));
        let together = WALKS.div_ceil(n_rows).min(self.roots.len());
        let mut leaves = vec![0; (together * n_rows).next_multiple_of(ABREAST)];
        let mut walks =
            Walks { nodes: leaves.clone(), places: vec![Place::default(); leaves.len()] };
        for (chunk, roots) in self.roots.chunks(together).enumerate() {
            let mut id = 0;
            for &root in roots {
                for row in 0..n_rows {
                    walks.nodes[id] = root;
                    walks.places[id] = Place { start: (row * width) as u32, id: id as u32 };
                    id += 1;
                }
            }
            // SAFETY: each walk holds a root, node 0 or a node that an earlier walk reached, and
            // starts at or before the last row, for which the assertion found every key.
            unsafe { self.finish(&mut walks, id, keys, &read, &mut leaves) };
            for (tree, leaves) in leaves[..id].chunks_exact(n_rows).enumerate() {
                visit(chunk * together + tree, leaves);
            }
        }
    }

    /// Takes the first `count` walks to their leaves, and writes each one's leaf at its id.
    ///
    /// # Safety
    /// Every walk, even past `count`, must hold a node of `self`, and a start from which `keys`
    /// reaches `last_key`.
    #[inline(never)]
    unsafe fn finish(
        &self,
        walks: &mut Walks,
        mut count: usize,
        keys: &[u32],
        read: &impl Fn(usize, u32) -> u32,
        leaves: &mut [u32],
    ) {
        while count > 0 {
            let groups = walks.nodes.as_chunks_mut::<ABREAST>().0.iter_mut();
            for (group, places) in
                groups.zip(walks.places.as_chunks::<ABREAST>().0).take(count.div_ceil(ABREAST))
            {
                for _ in 0..STRIDE {
                    for (node, &Place { start, .. }) in group.iter_mut().zip(places) {
                        // SAFETY: `Trees::new` made both children of every split, and a leaf leads
                        // to itself. The caller vouches for the first node.
                        let Node { threshold, key, left } =
                            unsafe { *self.nodes.get_unchecked(*node as usize) };
                        // SAFETY: `key` is at most `last_key`, and the caller vouches for `start`.
                        let value = unsafe { *keys.get_unchecked((start + key) as usize) };
                        *node = left + u32::from(threshold < read(*node as usize, value));
                    }
                }
            }
            let (nodes, places) = (&mut walks.nodes[..count], &mut walks.places[..count]);
            let mut unfinished = 0;
            for walk in 0..count {
                let (node, place) = (nodes[walk], places[walk]);
                (nodes[unfinished], places[unfinished]) = (node, place);
                leaves[place.id as usize] = node;
                unfinished += usize::from(self.nodes[node as usize].left != node);
            }
            count = unfinished;
        }
    }
}
