from aws_cdk import App

from ringi_cdk.example_app import build

app = App()
build(
    app,
    [
        "console_lab:desk",
        "console_lab:hasty",
        "routes_lab:claims",
        "hiring_lab:hiring",
        "undo_lab:vouchers",
    ],
)
app.synth()
