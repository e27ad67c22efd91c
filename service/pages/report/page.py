"""From a report's material to its HTML."""

import jinja2
from markupsafe import Markup

from service.errors import counted
from service.pages.policy import REPORT_POLICY, REPORT_STYLE
from service.pages.report import agreement, canvas, curves, formats
from service.pages.report.landscape import landscape
from service.pages.report.levels import level_table
from service.pages.report.material import Material
from service.pages.report.verdict import judge

# Most tables get these. They say how to read the diagnostics, and stand last, apart from the rest.
_ROUTINE = {"by_class", "dependent_inputs", "no_input_law", "no_surface_area", "spectrum_cut"}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "counted": counted,
    "label": formats.label,
    "number": formats.number,
    "percent": formats.percent,
    "prose": formats.prose,
    "value_and_interval": formats.value_and_interval,
}
_TEMPLATES.globals |= {
    "policy": REPORT_POLICY,
    "style": Markup(REPORT_STYLE),
    "colours": canvas,
    "curves": curves,
    "agreement": agreement,
}


def render_report(material: Material) -> str:
    positive, drawn = material.model.positive_label, landscape(material)
    notices = material.warnings + (material.diagnostics.warnings if material.diagnostics else [])
    return _TEMPLATES.get_template("report.html").render(
        vars(material),
        shares=material.shares,
        warnings=[own for own in notices if own.code not in _ROUTINE],
        notes=[own for own in notices if own.code in _ROUTINE],
        positive=None if positive is None else formats.label(positive),
        verdict=judge(material.metrics, material.target),
        landscape=drawn,
        levels=level_table(material, needed=drawn is None),
    )
