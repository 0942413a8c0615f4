use haoping_text::{MAX_CHARS, Piece, Status, clauses, clean, is_stop_word, without_form_prompts, words};

fn cleaned(text: &str) -> String {
    clean(text).into_text()
}

fn texts(pieces: Vec<Piece<'_>>) -> Vec<&str> {
    pieces.into_iter().map(|piece| piece.text).collect()
}

#[test]
fn markup_is_resolved() {
    for (written, expected) in [
        ("&ldquo;静音&rdquo;&hellip;", "\"静音\"."),
        ("&#22909;&#x597D;&amp;amp;&amp;hearts;", "好好&♥"),
        ("<P class=\"a\">很<b>好</b></P><br />再买", "很好\n再买"),
        ("快&lt;br&gt;稳", "快\n稳"),
        (r"快\r\n\n稳\\n省\t电", "快\n稳\n省 电"),
    ] {
        assert_eq!(cleaned(written), expected);
    }
}

#[test]
fn what_only_resembles_markup_stays() {
    for text in [
        "爱了<3",
        "a<b",
        "a<b and c>d",
        "1<2,3>2",
        "(>_<)(>_<)",
        "<(^_^)>",
        r"\(^o^)/",
        "<三体>",
        "<iphone>",
        "<>",
        "h&m;",
        "a&b",
        "&;",
        "&#;",
        "&#xd800;",
        "&#99999999999;",
        "\\",
    ] {
        assert_eq!(cleaned(text), text);
    }
}

#[test]
fn width_case_and_white_space_have_one_form() {
    assert_eq!(cleaned("\u{FEFF} ｉＰｈｏｎｅ\u{3000} １５，很\u{200B}OK！ \r\n"), "iphone 15,很ok!");
}

#[test]
fn traditional_characters_are_simplified() {
    assert_eq!(cleaned("質量很差，售後不理人，衣服烘不乾"), "质量很差,售后不理人,衣服烘不干");
    assert_eq!(cleaned("乾隆說好"), "乾隆说好");
}

#[test]
fn simplified_text_is_not_changed() {
    for text in ["哪吒联名款", "乾元殿", "菜薹很新鲜", "大阪直邮", "瞭望效果显著", "一片狼藉", "清蒸鮰鱼"]
    {
        assert_eq!(cleaned(text), text);
    }
}

#[test]
fn a_span_maps_back_to_what_was_written() {
    let cleaned = clean(" <b>😀</b>&amp;太  慢");
    assert_eq!(cleaned.text(), "😀&太 慢");
    assert_eq!(cleaned.original(0..1), 4..5);
    assert_eq!(cleaned.original(1..2), 9..14);
    assert_eq!(cleaned.original(2..99), 14..18);
    assert_eq!(cleaned.original(2..2), 14..14);
    assert_eq!(cleaned.original(7..9), 18..18);
}

#[test]
fn placeholders_are_recognised_however_they_are_written() {
    for text in [
        "此用户未填写评价内容",
        "此用户未及时填写评价内容",
        "该用户觉得商品不错",
        "此用户没有填写评论!",
        "此用户没有填写评价。",
        "评价方未及时做出评价,系统默认好评!",
        "評價方未及時做出評價，系統默認好評！",
        " （此用户 未填写评价内容）<br>\\n",
        "您没有填写内容，默认好评",
        "此用户未及时评价，系统默认好评。",
        "该用户觉得商品很好，给出了5星好评",
        "用户未填写文字评价",
        "未填写评价内容",
        "系统默认好评",
    ] {
        assert_eq!(Status::of(text), Status::Placeholder, "{text}");
    }
}

#[test]
fn a_real_review_is_never_a_placeholder() {
    for text in [
        "此用户未填写评价内容，因为太差了",
        "差点就成了系统默认好评",
        "该用户觉得商品不错个鬼",
        "此用户未填写评价内容😡",
        "没有及时评价",
        "默认好评",
        "。。。",
        "👍",
    ] {
        assert_eq!(Status::of(text), Status::Ok, "{text}");
    }
}

#[test]
fn text_with_nothing_to_see_is_empty() {
    for text in ["", " \t\u{3000}", "\u{200B}\u{FEFF}\u{3164}\0", "<p>&nbsp;</p>", r"\n"] {
        assert_eq!(Status::of(text), Status::Empty, "{text:?}");
    }
}

#[test]
fn the_length_limit_counts_code_points() {
    assert_eq!(Status::of(&"😀".repeat(MAX_CHARS)), Status::Ok);
    assert_eq!(Status::of(&"a".repeat(MAX_CHARS + 1)), Status::TooLong);
}

#[test]
fn a_status_has_one_name() {
    for status in [Status::Ok, Status::Empty, Status::Placeholder, Status::TooLong] {
        assert_eq!(serde_json::to_value(status).unwrap(), status.as_str());
    }
}

#[test]
fn clauses_end_where_the_writer_paused() {
    assert_eq!(
        texts(clauses("……他说“真快！！”，我不信 声音大\nbad. 退了")),
        ["……他说“真快！！”，", "我不信", "声音大", "bad.", "退了"]
    );
    assert_eq!(clauses(" \n"), []);
}

#[test]
fn numbers_and_names_do_not_end_a_clause() {
    let text = "在jd.com花2,999买的1.5匹和 mate 60 等了3~5天";
    assert_eq!(texts(clauses(text)), [text]);
}

#[test]
fn words_leave_out_white_space() {
    assert_eq!(texts(words("物流 很快，质量一般")), ["物流", "很快", "，", "质量", "一般"]);
}

#[test]
fn stop_words_spare_those_that_carry_sentiment() {
    for word in ["的", "我们", "这个", ",", "2024", "1.5"] {
        assert!(is_stop_word(word), "{word}");
    }
    for word in ["不", "没", "没有", "一般", "但是", "不过", "太", "好", "可以", "居然", "5g"] {
        assert!(!is_stop_word(word), "{word}");
    }
}

#[test]
fn form_prompts_are_blanked_in_place() {
    assert_eq!(without_form_prompts("外形外观：好看制冷效果:很差\n流畅度：卡"), "     好看     很差\n    卡");
    for text in ["没有效果：白买了", "制冷效果很好", "缺点：太吵", "12:30送到", "："] {
        assert_eq!(without_form_prompts(text), text);
    }
}
