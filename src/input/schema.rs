//! JSON Schemas of our own types, in the one dialect that every provider accepts.

use itertools::Itertools;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

const KEYWORDS: [&str; 10] = [
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
    "$ref",
    "$defs",
];

/// On a field, `#[schemars(extend("needs" = "name"))]` says that it applies only to a call whose
/// data has that name.
const NEEDS: &str = "needs";

/// The schema to hand to a model: every object is closed, and lists each property as required.
///
/// The dialect has no maps with free keys, so `T` holds a list of pairs instead.
pub fn strict<T: JsonSchema>() -> Value {
    strict_for::<T>(&|_| true)
}

/// The same, without the fields that need data which this call does not have.
pub fn strict_for<T: JsonSchema>(has: &dyn Fn(&str) -> bool) -> Value {
    closed(in_dialect(generated::<T>(), has))
}

fn closed(mut schema: Value) -> Value {
    visit(&mut schema, &|schema| {
        split_nullable_enum(schema);
        if schema.get("type").is_none_or(|types| !names(types, "object")) {
            return;
        }
        let open = schema.insert("additionalProperties".into(), false.into());
        assert!(open.is_none_or(|open| open == false), "a strict schema cannot hold a map");
        let properties = schema.entry("properties").or_insert_with(|| json!({}));
        let required = properties.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        schema.insert("required".into(), required);
    });
    schema
}

/// The same dialect, but `required` lists only what has no default.
pub fn plain<T: JsonSchema>() -> Value {
    in_dialect(generated::<T>(), &|_| true)
}

fn generated<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn in_dialect(mut schema: Value, has: &dyn Fn(&str) -> bool) -> Value {
    visit(&mut schema, &|schema| {
        if let Some(Value::Object(fields)) = schema.get_mut("properties") {
            fields.retain(|_, field| field.get(NEEDS).and_then(Value::as_str).is_none_or(has));
        }
    });
    visit(&mut schema, &|schema| {
        if let Some(constant) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([constant]));
        }
        if let Some(variants) = schema.shift_remove("oneOf") {
            schema.insert("anyOf".into(), variants);
        }
        join_unit_variants(schema);
        spread_shared_properties(schema);
        schema.retain(|keyword, _| KEYWORDS.contains(&keyword.as_str()));
    });
    schema
}

/// Whether the value of a `type` keyword holds `name`.
pub fn names(types: &Value, name: &str) -> bool {
    types == name || types.as_array().is_some_and(|types| types.iter().any(|each| each == name))
}

/// Innermost schemas first.
fn visit(schema: &mut Value, change: &dyn Fn(&mut Map<String, Value>)) {
    let Value::Object(schema) = schema else { return };
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => {
                named.values_mut().for_each(|inner| visit(inner, change));
            }
            ("anyOf" | "oneOf", Value::Array(variants)) => {
                variants.iter_mut().for_each(|inner| visit(inner, change));
            }
            ("items" | "additionalProperties", inner) => visit(inner, change),
            _ => {}
        }
    }
    change(schema);
}

/// Anthropic's strict mode refuses an `enum` beside a list of types.
fn split_nullable_enum(schema: &mut Map<String, Value>) {
    if !schema.get("type").is_some_and(|types| names(types, "null")) {
        return;
    }
    let Some(Value::Array(mut words)) = schema.shift_remove("enum") else { return };
    words.retain(|word| !word.is_null());
    schema.shift_remove("type");
    schema.insert("anyOf".into(), json!([{"type": "string", "enum": words}, {"type": "null"}]));
}

/// A variant with a doc comment gets a schema of its own. The comments move to the description.
fn join_unit_variants(schema: &mut Map<String, Value>) {
    let Some(Value::Array(variants)) = schema.get("anyOf") else { return };
    if !variants.iter().all(|variant| variant["type"] == "string" && variant["enum"].is_array()) {
        return;
    }
    let words = variants.iter().filter_map(|variant| variant["enum"].as_array()).flatten();
    let words: Value = words.cloned().collect();
    let own = schema.get("description").and_then(Value::as_str).map(str::to_owned);
    let meanings = variants.iter().filter_map(|variant| {
        Some(format!("{}: {}", variant["enum"][0], variant["description"].as_str()?))
    });
    let description = own.into_iter().chain(meanings).join("\n");
    schema.shift_remove("anyOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), words);
    if !description.is_empty() {
        schema.insert("description".into(), description.into());
    }
}

/// With a flattened enum, closed variants must each list the fields of the struct around them.
fn spread_shared_properties(schema: &mut Map<String, Value>) {
    if !(schema.contains_key("properties") && schema.contains_key("anyOf")) {
        return;
    }
    schema.shift_remove("type");
    let properties = schema.shift_remove("properties").unwrap_or_default();
    let required = schema.shift_remove("required").unwrap_or_default();
    for variant in schema["anyOf"].as_array_mut().into_iter().flatten() {
        for (name, property) in properties.as_object().into_iter().flatten() {
            variant["properties"][name] = property.clone();
        }
        let both = [&required, &variant["required"]].into_iter().filter_map(Value::as_array);
        variant["required"] = both.flatten().cloned().collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Plan;
    use crate::model::report::Written;
    use crate::model::report::planning::Planning;

    #[test]
    fn a_plan_is_inlined_closed_and_fully_required() {
        let schema = strict::<Plan>();
        for keyword in ["$schema", "$ref", "format", "default", "oneOf", "minimum"] {
            assert!(!schema.to_string().contains(&format!("\"{keyword}\":")), "{keyword}");
        }
        let stage = &schema["properties"]["stages"]["items"];
        assert!(stage["properties"]["title"]["description"].is_string());
        let step = &stage["properties"]["steps"]["items"];
        assert_eq!(step["required"], json!(["action", "files", "command", "expected"]));
        assert_eq!(step["additionalProperties"], false);
        assert_eq!(step["properties"]["command"]["type"], json!(["string", "null"]));
        assert_eq!(stage["properties"]["regression"]["additionalProperties"], false);
    }

    #[test]
    fn a_call_is_not_asked_for_a_field_that_cannot_apply_to_it() {
        let fields = |schema: Value| schema["properties"]["report"]["required"].clone();
        let asked = |has: fn(&str) -> bool| fields(strict_for::<Written<Planning>>(&has));
        assert_eq!(asked(|_| false), json!(["plan"]));
        assert_eq!(asked(|name| name == "mayInvalidate"), json!(["plan", "directionInvalidated"]));
    }

    #[test]
    fn documented_variants_stay_a_plain_enum() {
        #[derive(JsonSchema, serde::Deserialize)]
        enum Vote {
            Agree,
            /// Needs counter-evidence.
            Disagree,
        }
        let expected = json!({
            "type": "string",
            "enum": ["Agree", "Disagree"],
            "description": "\"Disagree\": Needs counter-evidence.",
        });
        assert_eq!(strict::<Vote>(), expected);
    }
}
