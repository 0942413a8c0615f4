//! Tensors, and the tape on which each operation leaves its backward pass.

use std::cell::RefCell;
use std::rc::Rc;

use haoping_kernels::{Arena, Buffer, Matrix, vector};

use super::Cpu;
use crate::Weight;

/// A place on the tape, for a tensor that needs a gradient.
pub(super) type Node = Option<usize>;

#[derive(Clone)]
pub(super) struct Tensor {
    data: Rc<Buffer>,
    pub width: usize,
    pub node: Node,
}

impl Tensor {
    pub fn values(&self) -> &[f32] {
        &self.data
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(&self.data, self.width)
    }

    /// Its own memory, or a copy if it is shared.
    pub fn into_buffer(self) -> Buffer {
        Rc::try_unwrap(self.data).unwrap_or_else(|shared| Buffer::from(&shared[..]))
    }

    pub fn rows(&self) -> usize {
        self.data.len() / self.width
    }
}

/// Takes the gradient of an operation's output, and adds to those of its inputs and weights.
type Backward<'a> = Box<dyn FnOnce(Buffer, &mut Gradients) + 'a>;

pub(super) struct Gradients<'w> {
    tensors: Vec<Option<Buffer>>,
    weights: &'w mut [Option<Buffer>],
    /// The rows of the sparse table that were looked up.
    pub sparse_rows: Vec<u32>,
}

impl Gradients<'_> {
    pub fn add(&mut self, node: Node, gradient: Buffer) {
        match node.map(|node| &mut self.tensors[node]) {
            Some(Some(sum)) => vector::add(sum, &gradient),
            Some(empty) => *empty = Some(gradient),
            None => {}
        }
    }

    /// Removes what has been added to a tensor's gradient so far, to add more in place.
    pub fn take(&mut self, node: Node) -> Option<Buffer> {
        self.tensors[node?].take()
    }

    /// `None` for a frozen weight.
    pub fn of_weight(&mut self, weight: Weight) -> Option<&mut [f32]> {
        self.weights[weight.0].as_deref_mut()
    }

    /// As [`of_weight`](Self::of_weight), for the first `N` of some different weights.
    pub fn of_weights<const N: usize>(&mut self, weights: &[Weight]) -> [Option<&mut [f32]>; N] {
        let sums = self.weights.get_disjoint_mut(std::array::from_fn(|index| weights[index].0));
        sums.expect("the weights differ").map(|sum| sum.as_deref_mut())
    }
}

pub(super) struct Pass<'a> {
    pub cpu: &'a Cpu,
    /// For outputs. In prediction each thread has a batch of its own, and keeps to memory in its own cache.
    pub arena: Arena,
    tape: Option<RefCell<Vec<Backward<'a>>>>,
}

impl<'a> Pass<'a> {
    pub fn predicting(cpu: &'a Cpu) -> Self {
        Self { cpu, arena: Arena::of_this_thread(), tape: None }
    }

    pub fn learning(cpu: &'a Cpu) -> Self {
        Self { cpu, arena: cpu.arena.clone(), tape: Some(RefCell::default()) }
    }

    pub fn is_learning(&self) -> bool {
        self.tape.is_some()
    }

    /// Whether the output of an operation on these needs a gradient.
    pub fn tracks(&self, inputs: &[&Tensor], weights: &[Weight]) -> bool {
        self.is_learning()
            && (inputs.iter().any(|input| input.node.is_some())
                || weights.iter().any(|weight| self.cpu.slots[weight.0].is_learning()))
    }

    /// Makes an operation's output. If it is `tracked`, `backward` goes on the tape.
    pub fn output(
        &self,
        data: Buffer,
        width: usize,
        tracked: bool,
        backward: impl FnOnce(Buffer, &mut Gradients) + 'a,
    ) -> Tensor {
        let node = self.tape.as_ref().filter(|_| tracked).map(|tape| {
            let mut tape = tape.borrow_mut();
            tape.push(Box::new(backward));
            tape.len() - 1
        });
        Tensor { data: Rc::new(data), width, node }
    }

    /// Plays the tape backward from `outputs`, freeing each operation's tensors as it goes. Returns the
    /// rows of the sparse table that may have a gradient.
    pub fn backward(self, outputs: Vec<(Node, Buffer)>, weights: &mut [Option<Buffer>]) -> Vec<u32> {
        let tape = self.tape.map(RefCell::into_inner).unwrap_or_default();
        let mut gradients =
            Gradients { tensors: tape.iter().map(|_| None).collect(), weights, sparse_rows: Vec::new() };
        outputs.into_iter().for_each(|(node, gradient)| gradients.add(node, gradient));
        for (node, backward) in tape.into_iter().enumerate().rev() {
            if let Some(gradient) = gradients.take(Some(node)) {
                backward(gradient, &mut gradients);
            }
        }
        gradients.sparse_rows
    }
}
