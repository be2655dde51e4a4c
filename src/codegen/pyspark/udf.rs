//! A UDF's definition, for each engine that can run it.

use super::text;
use crate::codegen::comment;
use crate::codegen::program::{Body, FIRST_NUMBER, Function};
use crate::spark::Version;
use crate::workload::Engine;

const OWN: &str = "The body stands for your own.";
const PANDAS: &str = "The body stands for your own. pandas has NaN for NULL, so a column of whole numbers with a NULL \
    arrives as floats, and a NaN that is returned becomes NULL.";
const PYARROW: &str = "The body stands for your own. This kind of UDF needs Spark 4.1 or later.";
const JVM: &str = "Compile this against Spark's jars, and pass it in --jars. The body stands for your own.";

pub fn definition(Function { name, engine, body }: &Function, version: Version) -> String {
    let kind = text(match body {
        Body::Rescale => "double",
        Body::FirstNumber | Body::Fingerprint => "string",
        Body::IsBelow(_) => "boolean",
    });
    let pandas = |result: String| (PANDAS, format!("F.pandas_udf({kind})"), "(values: pd.Series) -> pd.Series", result);
    let (note, decorator, signature, result) = match engine {
        Engine::Jvm => return java(name, *body, &kind),
        Engine::Pandas => match body {
            Body::IsBelow(_) => pandas(format!("values.apply(lambda value: pd.notna(value) and {})", of_value(*body))),
            _ => pandas(format!("values.apply(lambda value: None if pd.isna(value) else {})", of_value(*body))),
        },
        Engine::PandasVectorised => pandas(match body {
            Body::Rescale => "values * 1.5 + 2".to_owned(),
            Body::IsBelow(bound) => format!("values < {bound}"),
            _ => format!("values.str.extract({}, expand=False)", text(FIRST_NUMBER)),
        }),
        Engine::PyArrow => {
            let result = match body {
                Body::Rescale => "pc.add(pc.multiply(values, 1.5), 2)".to_owned(),
                Body::IsBelow(bound) => format!("pc.less(values, {bound})"),
                _ => format!(
                    "pc.struct_field(pc.extract_regex(values, {}), 0)",
                    text(&FIRST_NUMBER.replace('(', "(?P<digits>"))
                ),
            };
            (PYARROW, format!("F.arrow_udf({kind})"), "(values: pa.Array) -> pa.Array", result)
        }
        // Before 4.1, the values pass through pandas.
        Engine::Arrow if !version.is_from(4, 1) => {
            let result = format!("None if pd.isna(value) else {}", of_value(*body));
            (PANDAS, format!("F.udf({kind}, useArrow=True)"), "(value)", result)
        }
        Engine::BuiltIn | Engine::Pickled | Engine::Arrow => {
            let decorator =
                format!("F.udf({kind}, useArrow={})", if *engine == Engine::Arrow { "True" } else { "False" });
            (OWN, decorator, "(value)", format!("None if value is None else {}", of_value(*body)))
        }
    };
    format!("{}\n@{decorator}\ndef {name}{signature}:\n    return {result}", comment("# ", note))
}

/// Python for the result of one `value` that is not NULL.
fn of_value(body: Body) -> String {
    match body {
        Body::Rescale => "value * 1.5 + 2".to_owned(),
        Body::FirstNumber => format!("re.match({}, value)[1]", text(FIRST_NUMBER)),
        Body::Fingerprint => "hashlib.md5(value.encode()).hexdigest()".to_owned(),
        Body::IsBelow(bound) => format!("value < {bound}"),
    }
}

fn java(name: &str, body: Body, kind: &str) -> String {
    let capital =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    let class: String = name.split('_').map(capital).collect();
    let (from, to, result) = match body {
        Body::Rescale => ("Double", "Double", "value * 1.5 + 2".to_owned()),
        Body::IsBelow(bound) => ("Long", "Boolean", format!("value < {bound}L")),
        _ => ("String", "String", "PATTERN.matcher(value).results().findFirst().get().group(1)".to_owned()),
    };
    let pattern = (from == "String")
        .then(|| format!("    static final Pattern PATTERN = Pattern.compile({});\n", text(FIRST_NUMBER)));
    let source = format!(
        "{}import org.apache.spark.sql.api.java.UDF1;\n\
         public class {class} implements UDF1<{from}, {to}> {{\n\
         {}    public {to} call({from} value) {{\n        return value == null ? null : {result};\n    }}\n}}",
        if pattern.is_some() { "import java.util.regex.Pattern;\n" } else { "" },
        pattern.unwrap_or_default(),
    );
    let source = textwrap::indent(&source, "#   ");
    format!(
        "{}\n{source}\nspark.udf.registerJavaFunction({}, {}, {kind})",
        comment("# ", JVM),
        text(name),
        text(&class)
    )
}
