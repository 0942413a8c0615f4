//! What someone at the page can do about a file. The library's own messages are in English, and name flags.

use haoping_report::Error;
use haoping_table::{Error as Table, Role};

const HEADERS_SHOWN: usize = 30;

pub fn for_page(error: &Error) -> Option<String> {
    Some(match error {
        Error::Table(error) => return for_file(error),
        Error::NotSentiment { .. } => "当前模型的类别不是正面、负面，无法生成报告。请换一个情感模型再启动服务。".into(),
        Error::NoRows { .. } => "文件里没有评价，请确认导出的内容。".into(),
        Error::NoDate { text } => format!("看不懂日期“{text}”，请写成 2024-03-09 这样的格式。"),
        Error::EmptyPeriod { .. } => "开始日期晚于结束日期，请在“更多选项”里修改。".into(),
        Error::NoColumn { .. } => {
            "按日期或商品筛选，需要文件里有相应的列。请在“更多选项”里填上列名，或清空筛选条件。".into()
        }
        Error::NoSuchProduct { wanted, examples } => format!("没有名称含“{wanted}”的商品。文件里的商品有：{examples}"),
        Error::NothingInPeriod { .. } => "所选的日期范围内没有评价，请在“更多选项”里修改。".into(),
        _ => return None,
    })
}

fn for_file(error: &Table) -> Option<String> {
    let choose = |role| format!("请在“更多选项”里填写{}列的列名或序号", column(role));
    let or_skip = |role| format!("也可以在“更多选项”的{}列填 none，不使用这一列", column(role));
    Some(match error {
        Table::Empty { file } => format!("“{file}”里没有评价，请确认导出的内容。"),
        Table::Unsupported { file, .. } => format!("不支持“{file}”这种文件，请把评价另存为 xlsx 或 CSV。"),
        Table::Damaged { file, .. } => format!("“{file}”已损坏，请重新导出，或另存为 CSV。"),
        Table::TooLarge { .. } => "文件的内容超出了上限，请拆成几个文件再试。".into(),
        Table::Encoding { .. } => "文件里有乱码，请用 Excel 或 WPS 另存为 xlsx 再试。".into(),
        Table::BrokenQuote { .. } => "文件里有一处引号不成对，请按下面给出的行号修改后再试。".into(),
        Table::Json { .. } => "JSON 文件不完整或格式有误，请重新导出。".into(),
        Table::HeaderChanges { .. } => "文件中途出现了另一种表头，请把两部分各存成一个文件。".into(),
        Table::NoText { headers, .. } => format!("没有找到评价内容。{}。{}", choose(Role::Text), listed(headers)),
        Table::UnknownColumn { role, name, headers, .. } => {
            format!("文件里没有“{name}”这一列。{}。{}", choose(*role), listed(headers))
        }
        Table::Ambiguous { role, .. } => format!("有好几列都像是{}。{}。", column(*role), choose(*role)),
        Table::Unreadable { role, column: name, value, .. } => {
            format!("“{name}”列里的“{value:.40}”不是有效的{}。请修改后再试，{}。", column(*role), or_skip(*role))
        }
        Table::DateOrder { column, .. } => {
            format!("分不清“{column}”列里哪个是月、哪个是日。请改成 2024-01-31 这样的格式，{}。", or_skip(Role::Date))
        }
        Table::StarScale { column, .. } => {
            format!("看不出“{column}”列的满分是多少。请改成 1 到 5 星，{}。", or_skip(Role::Stars))
        }
        _ => return None,
    })
}

fn column(role: Role) -> &'static str {
    match role {
        Role::Text => "评价内容",
        Role::FollowUp => "追评",
        Role::Label => "标签",
        Role::Stars => "星级",
        Role::Date => "日期",
        Role::Product => "商品",
        Role::Id => "编号",
    }
}

fn listed(headers: &[String]) -> String {
    let shown: Vec<_> = headers.iter().take(HEADERS_SHOWN).map(|header| format!("{header:.40}")).collect();
    format!("文件里的列有：{}", shown.join("、"))
}
