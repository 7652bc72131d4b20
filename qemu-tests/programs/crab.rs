// SPDX-License-Identifier: GPL-2.0-only

mod shore {
    pub struct Crab(pub u32);

    impl Crab {
        #[inline(never)]
        pub fn pinch(&self) -> u32 {
            std::os::unix::process::parent_id() ^ self.0
        }
    }

    #[inline(never)]
    pub fn scuttle(steps: u32) -> u32 {
        Crab(steps).pinch() / 3
    }
}

fn main() {
    println!("{}", shore::scuttle(std::process::id()));
}
