# Alert on every person, at any size that is detected, and on nothing else.
# Give it as params_file:=. Offline, it is `--alert-on person --alert-classes person`.
/**:
  ros__parameters:
    alert_on: person
    alert_classes: person
