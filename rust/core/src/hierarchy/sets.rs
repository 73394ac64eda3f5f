//! Union-find, by size and with path halving.

pub struct DisjointSets {
    parents: Vec<u32>,
    sizes: Vec<u32>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), sizes: vec![1; count] }
    }

    /// Numbers the sets from 0, in the order of their roots. Returns each member's, and how many.
    pub fn numbers(mut self) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (vec![0; self.parents.len()], 0);
        for (member, &parent) in self.parents.iter().enumerate() {
            numbers[member] = count as u32;
            count += usize::from(parent as usize == member);
        }
        let all = 0..numbers.len() as u32;
        (all.map(|member| numbers[self.find(member) as usize]).collect(), count)
    }

    #[inline]
    fn find(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Returns the root that is kept and the one that is not, or nothing if they were one set.
    #[inline]
    pub fn join(&mut self, [a, b]: [u32; 2]) -> Option<[u32; 2]> {
        let (a, b) = (self.find(a), self.find(b));
        let is_larger = self.sizes[a as usize] >= self.sizes[b as usize];
        let [kept, absorbed] = std::hint::select_unpredictable(is_larger, [a, b], [b, a]);
        (a != b).then(|| {
            self.parents[absorbed as usize] = kept;
            self.sizes[kept as usize] += self.sizes[absorbed as usize];
            [kept, absorbed]
        })
    }
}
