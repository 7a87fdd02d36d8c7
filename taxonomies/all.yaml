# The seven RVC datasets and the other bundled ones. This is the default taxonomy.
# These meanings were written by a language model too; see rvc.yaml.
extends: rvc

datasets:
  # SegNet's 11 classes. How they group the original 32 is not published; this follows the customary grouping.
  camvid:
    unlabelled: ignore
    sky: sky
    building: [cityscapes/building, wall, bridge, tunnel]  # with Wall, Archway, Bridge and Tunnel
    pole: [cityscapes/pole, street_light]  # lamps are drawn with their masts
    road: cityscapes/road  # with lane markings
    pavement: [cityscapes/sidewalk, parking]  # with ParkingBlock
    tree: [cityscapes/vegetation, grass]  # with VegetationMisc
    signsymbol: [traffic_sign, traffic_light, billboard]  # with TrafficLight and Misc_Text
    fence: cityscapes/fence
    car: [car, van, pickup, truck, bus, train, caravan, trailer]  # all larger vehicles
    pedestrian: [person, wheeled_slow, ground_animal]  # with prams and animals
    bicyclist: [bicyclist, bicycle, motorcyclist, motorcycle, other_rider]  # rider and machine as one

  bdd100k:  # the 19 scored classes of Cityscapes, under the same policy
    unknown: ignore
    road: cityscapes/road
    sidewalk: cityscapes/sidewalk
    building: cityscapes/building
    wall: cityscapes/wall
    fence: cityscapes/fence
    pole: cityscapes/pole
    traffic light: cityscapes/traffic light
    traffic sign: cityscapes/traffic sign
    vegetation: cityscapes/vegetation
    terrain: cityscapes/terrain
    sky: cityscapes/sky
    person: cityscapes/person
    rider: cityscapes/rider
    car: cityscapes/car
    truck: cityscapes/truck
    bus: cityscapes/bus
    train: cityscapes/train
    motorcycle: cityscapes/motorcycle
    bicycle: cityscapes/bicycle

  gta5:  # made to match Cityscapes
    unlabeled: cityscapes/unlabeled
    ego vehicle: cityscapes/ego vehicle
    rectification border: cityscapes/rectification border
    out of roi: cityscapes/out of roi
    static: cityscapes/static
    dynamic: cityscapes/dynamic
    ground: cityscapes/ground
    road: cityscapes/road
    sidewalk: cityscapes/sidewalk
    parking: cityscapes/parking
    rail track: cityscapes/rail track
    building: cityscapes/building
    wall: cityscapes/wall
    fence: cityscapes/fence
    guard rail: cityscapes/guard rail
    bridge: cityscapes/bridge
    tunnel: cityscapes/tunnel
    pole: cityscapes/pole
    polegroup: cityscapes/polegroup
    traffic light: cityscapes/traffic light
    traffic sign: cityscapes/traffic sign
    vegetation: cityscapes/vegetation
    terrain: cityscapes/terrain
    sky: cityscapes/sky
    person: cityscapes/person
    rider: cityscapes/rider
    car: cityscapes/car
    truck: cityscapes/truck
    bus: cityscapes/bus
    caravan: cityscapes/caravan
    trailer: cityscapes/trailer
    train: cityscapes/train
    motorcycle: cityscapes/motorcycle
    bicycle: cityscapes/bicycle
    license plate: ignore
