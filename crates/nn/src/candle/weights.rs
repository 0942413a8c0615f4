//! The weights on the device: f32 masters with AdamW's state, and the copies that a pass works with.
//!
//! Weights that a step treats alike lie end to end, so that it takes a dozen calls for each group and not for each weight.

use std::ops::Range;

use candle_core::backprop::GradStore;
use candle_core::{DType, Device, Error, Result, Tensor, Var};
use haoping_kernels::adamw::{BETA1, BETA2, EPSILON};

use crate::{Part, Role, Step, WeightSpec};

/// CUDA gives each sum to one block of threads, so a group is summed in rows of up to two to this power.
const ROW_BITS: u32 = 12;

/// What a pass works with.
pub(super) struct Working {
    /// In the network's order. Those that learn are variables.
    pub tensors: Vec<Tensor>,
    /// The type of the large matrices.
    pub product: DType,
}

impl Working {
    pub fn detached(&self) -> Self {
        Self { tensors: self.tensors.iter().map(Tensor::detach).collect(), product: self.product }
    }
}

struct Member {
    /// In the network's weights.
    index: usize,
    /// In the group's values.
    range: Range<usize>,
    working: Var,
}

/// Its tensors have one shape, whose rows mean something only for a sparse table, which is a group of its own.
struct Group {
    /// The first member's.
    spec: WeightSpec,
    members: Vec<Member>,
    values: Tensor,
    gradient: Tensor,
    mean: Tensor,
    variance: Tensor,
}

pub(super) struct Weights {
    working: Working,
    groups: Vec<Group>,
}

impl Weights {
    pub fn new(
        specs: &[WeightSpec],
        values: &[&[f32]],
        learns: &[bool],
        product: DType,
        device: &Device,
    ) -> Result<Self> {
        let (mut tensors, mut kinds) = (Vec::new(), Vec::<Vec<Member>>::new());
        for (index, spec) in specs.iter().enumerate() {
            let dtype = if spec.role == Role::Matrix { product } else { DType::F32 };
            let tensor = Tensor::from_slice(values[index], &spec.shape[..], device)?.to_dtype(dtype)?;
            if !learns[index] {
                tensors.push(tensor);
                continue;
            }
            let working = Var::from_tensor(&tensor)?;
            tensors.push(working.as_tensor().clone());
            let alike = |other: &WeightSpec| {
                (other.role, other.pace) == (spec.role, spec.pace) && spec.role != Role::SparseTable
            };
            match kinds.iter_mut().find(|members| alike(&specs[members[0].index])) {
                Some(members) => {
                    let start = members[members.len() - 1].range.end;
                    members.push(Member { index, range: start..start + spec.size(), working });
                }
                None => kinds.push(vec![Member { index, range: 0..spec.size(), working }]),
            }
        }
        let group = |members: Vec<Member>| {
            let spec = specs[members[0].index].clone();
            let all = members.iter().map(|member| values[member.index]).collect::<Vec<_>>().concat();
            let width = if spec.role == Role::SparseTable {
                spec.width()
            } else {
                1 << all.len().trailing_zeros().min(ROW_BITS)
            };
            let values = Tensor::from_vec(all, ((), width), device)?;
            let (gradient, mean, variance) = (values.zeros_like()?, values.zeros_like()?, values.zeros_like()?);
            Ok(Group { spec, members, values, gradient, mean, variance })
        };
        Ok(Self { working: Working { tensors, product }, groups: kinds.into_iter().map(group).collect::<Result<_>>()? })
    }

    pub fn working(&self) -> &Working {
        &self.working
    }

    pub fn add_gradients(&mut self, gradients: &GradStore) -> Result<()> {
        for group in &mut self.groups {
            // Some of candle's fused operations drop gradients without a word.
            let own = |member: &Member| {
                gradients
                    .get(&member.working)
                    .ok_or_else(|| Error::msg("a weight got no gradient"))?
                    .detach()
                    .flatten_all()
            };
            let joined = Tensor::cat(&group.members.iter().map(own).collect::<Result<Vec<_>>>()?, 0)?;
            group.gradient = (&group.gradient + joined.to_dtype(DType::F32)?.reshape(group.values.shape())?)?;
        }
        Ok(())
    }

    pub fn gradient_norm(&self) -> Result<f64> {
        let squares = self.groups.iter().map(|group| group.gradient.sqr()?.sum(1)).collect::<Result<Vec<_>>>()?;
        Ok(f64::from(Tensor::cat(&squares, 0)?.sum_all()?.to_scalar::<f32>()?).sqrt())
    }

    pub fn step(&mut self, step: Step) -> Result<()> {
        self.groups.iter_mut().try_for_each(|group| group.step(step))
    }

    pub fn read(&self, index: usize, part: Part) -> Result<Vec<f32>> {
        let (group, range) = self.find(index);
        let whole = match part {
            Part::Value => &group.values,
            Part::Gradient => &group.gradient,
            Part::Mean => &group.mean,
            Part::Variance => &group.variance,
        };
        // Of a mere view, candle would fetch the whole group.
        whole.flatten_all()?.narrow(0, range.start, range.len())?.force_contiguous()?.to_vec1()
    }

    pub fn restore(&mut self, index: usize, mean: &[f32], variance: &[f32]) -> Result<()> {
        let (group, range) = self.find(index);
        let set =
            |whole: &Tensor, own| whole.flatten_all()?.slice_set(&Tensor::new(own, whole.device())?, 0, range.start);
        set(&group.mean, mean)?;
        set(&group.variance, variance)
    }

    fn find(&self, index: usize) -> (&Group, &Range<usize>) {
        let mut members = self.groups.iter().flat_map(|group| group.members.iter().map(move |member| (group, member)));
        let (group, member) = members.find(|(_, member)| member.index == index).expect("the weight is not frozen");
        (group, &member.range)
    }
}

impl Group {
    fn step(&mut self, step: Step) -> Result<()> {
        let update = step.update(&self.spec);
        let gradient = (&self.gradient * f64::from(update.gradient_scale))?;
        let in_use = match self.spec.role {
            Role::SparseTable => Some(gradient.abs()?.max_keepdim(1)?.gt(0f32)?.broadcast_as(gradient.shape())?),
            _ => None,
        };
        let changed =
            |new: Tensor, old: &Tensor| in_use.as_ref().map_or(Ok(new.clone()), |rows| rows.where_cond(&new, old));
        self.mean = changed(((&self.mean * BETA1)? + (&gradient * (1.0 - BETA1))?)?, &self.mean)?;
        self.variance = changed(((&self.variance * BETA2)? + (gradient.sqr()? * (1.0 - BETA2))?)?, &self.variance)?;
        let deviation = ((&self.variance * f64::from(update.variance_scale))?.sqrt()? + f64::from(EPSILON))?;
        let change = ((&self.mean / deviation)? * f64::from(update.step_size))?;
        self.values = changed(((&self.values * f64::from(update.decay))? - change)?, &self.values)?;
        self.gradient = gradient.zeros_like()?;

        let rounded = self.values.flatten_all()?.to_dtype(self.members[0].working.dtype())?;
        self.members.iter().try_for_each(|Member { range, working, .. }| {
            working.set(&rounded.narrow(0, range.start, range.len())?.reshape(working.shape())?)
        })
    }
}
