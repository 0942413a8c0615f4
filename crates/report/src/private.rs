//! Hides what would let a reader of the report find or call a buyer.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // E-mail.
        r"[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
        // An account on a messenger, after its name.
        r"(?<lead>(?:微信|薇信|v信|vx|wx|wechat|qq|旺旺)号?[是为]?[ :]*)[a-z0-9][a-z0-9_-]{4,}",
        // Phones in groups: 138 1234 5678, 138-12345678, 010-8888 6666, 400 812 3456.
        r"1[3-9][0-9][ .-]?[0-9]{4}[ .-]?[0-9]{4,}",
        r"[0-9]{3,}(?:[ -][0-9]{3,}){2,}",
        // Phones, orders, waybills and cards, with the letters that go with them.
        r"(?:[0-9]{3,6}-)?[a-z]{0,4}[0-9]{7,}(?:[a-z0-9]|-[0-9])*",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// A cleaned text with a `*` for each character of a phone number, order number, e-mail address
/// or messenger account.
pub fn mask(cleaned: &str) -> Cow<'_, str> {
    if !cleaned.bytes().any(|byte| byte.is_ascii_alphanumeric()) {
        return Cow::Borrowed(cleaned);
    }
    PRIVATE.replace_all(cleaned, |found: &Captures| {
        let lead = found.name("lead").map_or("", |lead| lead.as_str());
        lead.to_owned() + &"*".repeat(found[0].len() - lead.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contact_details_and_order_numbers_are_masked() {
        for secret in [
            "13812345678",
            "8613812345678",
            "138 1234 5678",
            "138-1234-5678",
            "138.1234.5678",
            "1381234 5678",
            "010-88886666",
            "400 812 3456",
            "88886666",
            "jdv012345678901",
            "240309-123456789012345",
            "6222 0212 3456 7890",
            "lao.wang@example.com",
        ] {
            let stars = "*".repeat(secret.len());
            assert_eq!(mask(&format!("请看{secret}谢谢")), format!("请看{stars}谢谢"));
        }
        assert_eq!(mask("加微信号: laowang88 退款"), "加微信号: ********* 退款");
    }

    #[test]
    fn dates_prices_and_model_numbers_stay() {
        let text = "2024-03-09 18:05 花了12999元买kfr-35gw/n8xhc1, 1.5匹, 微信支付, 打12315投诉";
        assert_eq!(mask(text), text);
    }
}
