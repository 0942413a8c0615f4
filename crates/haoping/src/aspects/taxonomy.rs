//! The aspects that a model knows, each with its issues.

use std::borrow::Cow;

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Taxonomy {
    pub aspects: Vec<Aspect>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Aspect {
    pub id: Cow<'static, str>,
    pub chinese: Cow<'static, str>,
    pub english: Cow<'static, str>,
    pub issues: Vec<Issue>,
}

/// A kind of complaint that names its fix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Issue {
    pub id: Cow<'static, str>,
    pub chinese: Cow<'static, str>,
    pub english: Cow<'static, str>,
}

/// An id, and its names in Chinese and English.
type Names = [&'static str; 3];

/// The order is that of a saved model's tags.
pub(super) const STANDARD: &[(Names, &[Names])] = &[
    (
        ["logistics", "物流", "Delivery"],
        &[
            ["slow-delivery", "发货或配送慢", "Slow delivery"],
            ["courier", "配送员态度差或不送上门", "Courier's manner"],
        ],
    ),
    (["packaging", "包装", "Packaging"], &[]),
    (
        ["price", "价格", "Price"],
        &[
            ["price-drop", "买后降价、不保价", "Price dropped after buying"],
            ["expensive", "价格贵、不值", "Too expensive"],
        ],
    ),
    (["promotion", "赠品与优惠", "Promotions"], &[["not-honoured", "赠品或优惠未兑现", "Promotion not honoured"]]),
    (
        ["service", "客服与售后", "Service"],
        &[
            ["no-help", "客服不理、推诿或态度差", "No help from customer service"],
            ["returns-repairs", "退换、维修难", "Trouble with returns or repairs"],
        ],
    ),
    (
        ["installation", "安装", "Installation"],
        &[
            ["installer-late", "迟迟不来安装", "Installer late or absent"],
            ["extra-fees", "安装额外收费", "Extra installation fees"],
            ["poor-install", "安装质量或态度差", "Poor installation"],
        ],
    ),
    (
        ["quality", "质量", "Quality"],
        &[
            ["defect", "故障或变质", "Faulty or spoiled"],
            ["leak", "漏水、漏液", "Leaks"],
            ["damaged", "到货破损", "Damaged on arrival"],
            ["flimsy", "做工、用料差", "Flimsy"],
        ],
    ),
    (
        ["performance", "使用效果", "Performance"],
        &[
            ["weak-effect", "效果差", "Weak effect"],
            ["noise", "噪音大", "Noise"],
            ["battery", "续航差", "Battery life"],
            ["overheating", "发热", "Overheating"],
            ["lag", "卡顿", "Lag"],
            ["missing-feature", "缺少功能", "Missing feature"],
        ],
    ),
    (["appearance", "外观", "Appearance"], &[]),
    (["size", "尺寸与分量", "Size"], &[]),
    (["taste", "口味与气味", "Taste and smell"], &[]),
    (["authenticity", "正品与描述相符", "Authenticity"], &[]),
];

impl Taxonomy {
    /// The aspects and issues that a model can be trained to find.
    pub fn standard() -> Self {
        let issue =
            |&[id, chinese, english]: &Names| Issue { id: id.into(), chinese: chinese.into(), english: english.into() };
        let aspect = |(names, issues): &(Names, &[Names])| {
            let Issue { id, chinese, english } = issue(names);
            Aspect { id, chinese, english, issues: issues.iter().map(issue).collect() }
        };
        Self { aspects: STANDARD.iter().map(aspect).collect() }
    }

    pub fn aspect(&self, id: &str) -> Option<&Aspect> {
        self.aspects.iter().find(|aspect| aspect.id == id)
    }

    /// The issue, with the aspect that it belongs to.
    pub fn issue(&self, id: &str) -> Option<(&Aspect, &Issue)> {
        self.aspects.iter().find_map(|aspect| Some((aspect, aspect.issues.iter().find(|issue| issue.id == id)?)))
    }
}
