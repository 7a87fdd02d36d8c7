# The seven RVC datasets and the other bundled ones. This is the default taxonomy.
# These meanings were written by a language model too; see rvc.yaml.
extends: rvc

concepts:
  parking_meter: a parking meter
  umbrella: an umbrella or parasol
  sports_gear: a board, bat, racket or glove
  net: a net, as on a court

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

  # The panoptic classes; '-merged' ones join several of COCO-Stuff. Where one lists another class of COCO, that is to
  # have it taken out whole, with the part that they would otherwise share.
  coco:
    unlabeled: ignore
    person: [person, bicyclist, motorcyclist, other_rider]  # riders too
    bicycle: bicycle
    car: [car, van]  # people draw vans as cars or as trucks; most are cars
    motorcycle: motorcycle
    airplane: airplane
    bus: bus
    train: train
    truck: [truck, pickup]
    boat: [boat, ship]
    traffic light: traffic_light
    fire hydrant: fire_hydrant
    stop sign: {part_of: traffic_sign}
    parking meter: parking_meter
    bench: bench
    bird: bird
    cat: {part_of: ground_animal}
    dog: {part_of: ground_animal}
    horse: {part_of: ground_animal}
    sheep: {part_of: ground_animal}
    cow: {part_of: ground_animal}
    elephant: {part_of: ground_animal}
    bear: {part_of: ground_animal}
    zebra: {part_of: ground_animal}
    giraffe: {part_of: ground_animal}
    backpack: {part_of: bag}
    umbrella: umbrella
    handbag: {part_of: bag}
    tie: {part_of: person}  # mostly worn, and others draw it as its wearer
    suitcase: {part_of: bag}
    frisbee: {part_of: toy}
    skis: {part_of: sports_gear}
    snowboard: {part_of: sports_gear}
    sports ball: ball
    kite: {part_of: toy}
    baseball bat: {part_of: sports_gear}
    baseball glove: {part_of: sports_gear}
    skateboard: {part_of: sports_gear}
    surfboard: {part_of: sports_gear}
    tennis racket: {part_of: sports_gear}
    bottle: bottle
    wine glass: {part_of: drinking_glass}
    cup: drinking_glass  # with mugs and tumblers
    fork: {part_of: other_prop}
    knife: {part_of: other_prop}
    spoon: {part_of: other_prop}
    bowl: {part_of: plate}
    banana: {part_of: food}
    apple: {part_of: food}
    sandwich: {part_of: food}
    orange: {part_of: food}
    broccoli: {part_of: food}
    carrot: {part_of: food}
    hot dog: {part_of: food}
    pizza: {part_of: food}
    donut: {part_of: food}
    cake: {part_of: food}
    chair: [chair, armchair, swivel_chair, seat, stool]
    couch: sofa
    potted plant: [flowerpot, {part_of: plant}]  # pot and plant as one
    bed: bed
    dining table: {part_of: table}
    toilet: toilet
    tv: [television, monitor, crt_screen]
    laptop: {part_of: computer}
    mouse: {part_of: computer}
    remote: {part_of: other_prop}
    keyboard: {part_of: computer}
    cell phone: {part_of: other_prop}
    microwave: microwave
    oven: [oven, stove]
    toaster: {part_of: other_prop}
    sink: sink
    refrigerator: refrigerator
    book: book
    clock: clock
    vase: vase
    scissors: {part_of: other_prop}
    teddy bear: {part_of: toy}
    hair drier: {part_of: other_prop}
    toothbrush: {part_of: other_prop}
    banner: [banner, billboard, flag]  # any large sign
    blanket: blanket
    bridge: bridge
    cardboard: box
    counter: [counter, countertop, kitchen_island, bar]
    curtain: [curtain, shower_curtain]
    door-stuff: [door, screen_door]
    floor-wood: {part_of: floor}
    flower: flower
    fruit: {part_of: food}
    gravel: {part_of: earth}
    house: house
    light: [light, lamp, chandelier, sconce, street_light]
    mirror-stuff: mirror
    net: net
    pillow: [pillow, cushion]
    platform: [stage, pier, {part_of: sidewalk}]  # any raised floor, most often a station's
    playingfield: {part_of: field}
    railroad: rail_track
    river: river
    road: [cityscapes/road, runway]
    roof: {part_of: building}
    sand: sand
    sea: sea
    shelf: [shelf, bookcase]
    snow: snow
    stairs: [stairs, stairway, step]
    tent: tent
    towel: towel
    wall-brick: [{part_of: wall}, {part_of: indoor_wall}]  # COCO tells walls apart by material, indoors or out
    wall-stone: [{part_of: wall}, {part_of: indoor_wall}]
    wall-tile: {part_of: indoor_wall}
    wall-wood: {part_of: indoor_wall}
    water-other: [water, lake, waterfall, swimming_pool]
    window-blind: blind
    window-other: [window, {part_of: building}]  # from inside and from outside
    tree-merged: [tree, palm, plant, coco/potted plant]  # with bushes
    fence-merged: [fence, railing, guard_rail, bannister]
    ceiling-merged: ceiling
    sky-other-merged: sky
    cabinet-merged: [cabinet, buffet, wardrobe, chest_of_drawers]
    table-merged: [table, coffee_table, desk, night_stand]
    floor-other-merged: floor
    pavement-merged: [cityscapes/sidewalk, parking, path, coco/platform]
    mountain-merged: [mountain, hill]
    grass-merged: [grass, field]
    dirt-merged: [earth, dirt_track]  # with mud
    paper-merged: paper
    food-other-merged: food
    building-other-merged: [building, skyscraper, tower, hovel, awning, coco/window-other]
    rock-merged: rock
    wall-other-merged: [indoor_wall, wall]
    rug-merged: rug

  voc:
    background: rest
    aeroplane: airplane
    bicycle: bicycle
    bird: bird
    boat: [boat, ship]
    bottle: bottle
    bus: bus
    car: [car, van]
    cat: coco/cat
    chair: [chair, armchair, swivel_chair]  # without stools, benches and fixed seats
    cow: coco/cow
    diningtable: coco/dining table
    dog: coco/dog
    horse: coco/horse
    motorbike: motorcycle
    person: [person, bicyclist, motorcyclist, other_rider]  # riders too
    pottedplant: coco/potted plant
    sheep: coco/sheep
    sofa: sofa
    train: train
    tvmonitor: coco/tv
