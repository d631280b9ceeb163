# These vehicles are ours; alert on any other vehicle; never alert on people.
# Give it as params_file:=, with a gallery:= that holds your own vehicles and no others.
/**:
  ros__parameters:
    alert_classes: vehicle
