//! Other ways to write a loop of `withColumn`: two that help, and four that articles recommend.

use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::units::counted;
use crate::workload::{Derive, NodeId, Op, Style, Workload};

pub struct Restyle {
    name: &'static str,
    summary: &'static str,
    style: Style,
    handicap: &'static str,
}

const FEW: &str = "Spark already runs the columns as one projection, and there are too few calls to burden the driver";
pub const ONE_SELECT: Restyle =
    Restyle { name: "one-select", summary: "Add all the columns in one select", style: Style::Select, handicap: FEW };
pub const WITH_COLUMNS: Restyle = Restyle {
    name: "with-columns",
    summary: "Add all the columns in one withColumns",
    style: Style::WithColumns,
    handicap: FEW,
};
pub const REDUCE: Restyle = Restyle {
    name: "reduce",
    summary: "Fold the withColumn calls with reduce",
    style: Style::Reduce,
    handicap: "it makes the same calls as the loop",
};
pub const TEMP_VIEWS: Restyle = Restyle {
    name: "temp-views",
    summary: "Add each column in SQL, over a temporary view",
    style: Style::TempViews,
    handicap: "each view is parsed, and analysed with all the views under it",
};
pub const STRUCT: Restyle = Restyle {
    name: "struct",
    summary: "Test a repeated condition once, and return a struct",
    style: Style::Struct,
    handicap: "the condition costs next to nothing to repeat",
};
pub const TRANSFORM: Restyle = Restyle {
    name: "transform",
    summary: "Compute the columns with transform over an array",
    style: Style::Transform,
    handicap: "Spark generates no code for transform, and builds an array for each row",
};

fn derives(job: &Workload) -> Vec<(NodeId, &Derive)> {
    operators(job, |op| if let Op::Derive(derive) = op { Some(derive) } else { None })
}

impl Strategy for Restyle {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn concerns(&self, job: &Workload) -> bool {
        !derives(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let mut sites = some(derives(given.job), "the job has no `columns` step")?;
        let why_not = sites[0].1.misfit(self.style).unwrap_or_default();
        sites.retain(|(_, derive)| derive.misfit(self.style).is_none());
        let sites = some(sites, why_not)?;
        let count: u64 = sites.iter().map(|(_, derive)| u64::from(derive.count)).sum();
        let rewrite = Rewrite::new(given.job, format!("computes {} with {}", counted(count, "column"), self.style));
        let changed = sites.into_iter().filter(|(_, derive)| derive.style != self.style);
        let ops = changed.map(|(node, derive)| (node, Op::Derive(Derive { style: self.style, ..derive.clone() })));
        Ok(vec![rewrite.handicapped(Some(self.handicap)).reworking(ops)?])
    }
}
