//! What a header says about its column.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Role;
use crate::value::fold;

/// The rank of a name that leaves no doubt.
pub const CERTAIN: usize = 0;
/// The rank of a name that seldom means anything else.
pub const LIKELY: usize = 1;
/// The rank of a name that only ends like a known one, such as `客户评论`.
const ENDING: usize = 100;

/// Normalised names, best first. Names in one string rank alike.
fn ranked_names(role: Role) -> &'static [&'static str] {
    match role {
        Role::Text => &[
            "评论内容 评价内容 初评 初评内容 首评 首评内容 首次评价 初次评价 评论正文 评价正文 点评内容 评论文本 \
             评价文本 评论详情 评价详情 买家评论 买家评价 用户评论 用户评价 商品评论 商品评价 text content \
             review comment reviewtext reviewcontent reviewbody commenttext commentcontent commentdata \
             cuscomment ratecontent",
            "评论 评价 点评 文本 正文 评语 短评 心得 reviews comments contents sentence feedback texta",
            "内容 留言 反馈 body message txt",
        ],
        Role::FollowUp => {
            &["追评 追评内容 追加评论 追加评价 追加内容 追加评论内容 追加评价内容 买家追评 用户追评 followup \
             followuptext append appendcomment appendcontent appendcommentcontent appendreview \
             aftercomment aftercontent aftercommentcontent afterusercomment afterusercommentcontent \
             afterusercommenthafterusercommentcontent commentinfoaftercommentcontent \
             appendedfeedappendedfeedback additionalcomment addcomment followcontent \
             secondcomment"]
        }
        Role::Label => &[
            "label labels 情感标签",
            "sentiment polarity 情感 情感倾向 情感极性 情感分类 情感类别 极性",
            "标签 class target 评价类型 评论类型 好中差评 正负向",
            "类别 分类 category",
        ],
        Role::Stars => &[
            "评分 打分 星级 评价星级 评论星级 评分星级 星级评分 评星 星数 用户评分 买家评分 评论评分 评价评分 \
             评价得分 评论得分 score star stars rating commentstar commentscore starrating reviewrating \
             reviewscore reviewstar",
            "商品评分 商品星级 总体评分 总体评价 综合评分 总评分 总评 总分 分数 得分 评级 评价等级 评论等级 星 \
             overall rate ratings scores",
        ],
        Role::Date => &[
            "评论时间 评价时间 评论日期 评价日期 初评时间 初评日期 首评时间 点评时间 点评日期 发表时间 发表日期 \
             creationtime commenttime commentdate ratedate ratetime reviewtime reviewdate feedbackdate",
            "时间 日期 发布时间 发布日期 date time datetime timestamp publishtime posttime",
            "创建时间 创建日期 提交时间 created createdat createtime createdtime createdate",
        ],
        Role::Product => &[
            "商品名称 商品名 产品名称 产品名 宝贝名称 productname referencename itemname goodsname",
            "商品标题 产品标题 宝贝标题 producttitle itemtitle auctiontitle",
            "商品 产品 宝贝 购买商品 评论商品 product item goods",
            "产品型号 商品型号 型号 机型 手机型号",
            "商品id 产品id 宝贝id 商品编号 商品编码 productid referenceid itemid goodsid skuid asin",
            "sku 样式 款式 规格 商品规格 商品属性 购买规格 sku名称 商品sku auctionsku skuinfo 颜色分类",
            "店铺名称 店铺 门店 门店名称 店名 商家名称 酒店名称 shopname shop",
            "店铺id shopid",
            "品牌 brand",
        ],
        Role::Id => &["评论id 评价id 评论编号 评价编号 点评id commentid reviewid rateid", "id", "guid"],
    }
}

/// Names that serve no role but show that a row is a header.
const OTHER_NAMES: &str = "序号 编号 用户 用户名 用户id 用户昵称 昵称 姓名 会员 会员等级 买家 买家昵称 订单号 订单编号 \
    购买时间 点赞数 商家回复 标题 来源 user userid username nickname name index source title url";

/// The endings that suggest a role.
fn endings(role: Role) -> &'static str {
    match role {
        Role::Text => "评论 评价 内容 文本 comment review content text",
        Role::Stars => "评分 星级 打分 star stars rating",
        Role::Label => "标签 label",
        Role::FollowUp => "追评 追评内容",
        Role::Date | Role::Product | Role::Id => "",
    }
}

/// Parts of a header that rule a role out, whatever the column holds.
fn near_misses(role: Role) -> &'static str {
    match role {
        Role::Text => {
            "回复 追 解释 标题 名称 商品名 型号 规格 样式 地址 昵称 用户名 网址 链接 图 标签 商家 卖家 掌柜 reply \
             replies append after title name sku address url image tag seller product"
        }
        Role::Stars => {
            "会员 用户星级 买家星级 等级 店铺 商家 物流 服务 口味 环境 描述 平均 情感 追 level shop seller service \
             average avg sentiment after append"
        }
        Role::Date => {
            "购买 下单 订单 成交 付款 支付 发货 收货 入住 消费 出游 采集 爬取 抓取 导出 入库 追 回复 更新 修改 注册 上架 \
             reference order purchase buy pay ship crawl scrape fetch export reply after append update \
             modif regist"
        }
        Role::Label => "预测 用户 predict user",
        Role::FollowUp => "是否 有无 回复",
        Role::Product | Role::Id => "",
    }
}

static KNOWN: LazyLock<HashMap<&str, Option<(Role, usize)>>> = LazyLock::new(|| {
    let mut known: HashMap<_, _> = OTHER_NAMES.split_whitespace().map(|name| (name, None)).collect();
    for role in Role::ALL {
        for (rank, names) in ranked_names(role).iter().enumerate() {
            known.extend(names.split_whitespace().map(|name| (name, Some((role, rank)))));
        }
    }
    known
});

/// Lower case and simplified, without marks, spaces or a remark in brackets.
pub fn normalise(header: &str) -> String {
    const TRADITIONAL: &str = "評論內時間級價稱產號點數標籤發編類買戶復覆樣規詳極傾";
    const SIMPLIFIED: &str = "评论内时间级价称产号点数标签发编类买户复复样规详极倾";
    let simplify = |c| TRADITIONAL.chars().zip(SIMPLIFIED.chars()).find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
    let folded = header.trim_start().trim_start_matches(['(', '（']).chars().take(100).map(fold);
    let letters = folded.take_while(|c| *c != '(').filter(|c| c.is_alphanumeric());
    letters.map(|c| if c.is_ascii() { c } else { simplify(c) }).collect()
}

fn exact(header: &str) -> Option<Option<(Role, usize)>> {
    KNOWN.get(&*normalise(header)).copied().or_else(|| {
        // `commentInfo.commentData` is `commentData`, but `user.id` is not `id`.
        let (parent, key) = header.split_once('.')?;
        let is_neutral = ["commentinfo", "comment", "review", "data", "source"].contains(&&*normalise(parent));
        is_neutral.then(|| exact(key))?
    })
}

/// How well `header` names `role`; lower is better.
pub fn rank(header: &str, role: Role) -> Option<usize> {
    if let Some(known) = exact(header) {
        return known.filter(|(found, _)| *found == role).map(|(_, rank)| rank);
    }
    let name = normalise(header);
    let ends_well = endings(role).split_whitespace().any(|ending| name.ends_with(ending));
    (ends_well && !is_near_miss(header, role)).then_some(ENDING)
}

pub fn is_known(header: &str) -> bool {
    exact(header).is_some()
}

/// Whether `header` is one of the listed names for `role`.
pub fn is_named(header: &str, role: Role) -> bool {
    exact(header).flatten().is_some_and(|(found, _)| found == role)
}

pub fn is_near_miss(header: &str, role: Role) -> bool {
    let name = normalise(header);
    near_misses(role).split_whitespace().any(|part| name.contains(part))
}

/// Whether a JSON key holds what sellers or other users answered.
pub fn is_reply(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["reply", "replies", "回复"].iter().any(|part| key.contains(part))
}
