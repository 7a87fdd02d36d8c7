# What each class of the seven datasets of the Robust Vision Challenge 2020 holds.
#
# These meanings were written by a language model, from the datasets' class tables, the presentation of the RVC entry
# (arXiv 2009.01636) and what it knows of each labelling policy. A comment marks each judgement call, and "RVC entry"
# marks what its authors state.
# Check them against your data with `unitax audit-taxonomy`, and correct them in a file that says `extends: rvc`.

concepts:
  # Ground to drive or walk on
  road: the paved carriageway, where nothing below applies
  bike_lane: a lane set aside for bicycles
  service_lane: a shoulder or emergency lane
  crosswalk_plain: a crossing without stripes
  zebra: the stripes of a crossing
  marking_other: any other paint on the road
  manhole: a cover in the road
  pothole: a hole in the road
  catch_basin: a drain at the road's edge
  parking: a parking space or lot
  rail_track: rails that cars do not drive on
  runway: an airfield's runway
  dirt_track: an unpaved track
  sidewalk: a footway beside a road
  curb: the raised edge of a footway
  curb_cut: a lowered curb
  pedestrian_area: a square or street for people on foot
  path: a footpath away from roads

  # Nature
  sky: open sky and clouds
  tree: a tree other than a palm
  palm: a palm tree
  plant: a bush, hedge or pot plant
  flower: blossoms
  grass: a lawn or verge
  earth: bare soil
  field: farmland or a playing field
  land: a stretch of ground seen from afar
  sand: a beach or dune
  snow: lying snow
  mountain: a mountain
  hill: a hill
  rock: a boulder or rock face
  water: water that is none of the next five
  sea: the sea
  river: a river
  lake: a lake
  waterfall: a waterfall
  swimming_pool: a pool to swim in

  # Buildings and barriers
  building: a building from outside, where nothing below applies
  house: a detached dwelling
  skyscraper: a very tall building
  tower: a tower
  hovel: a hut or shack
  awning: a sunshade on a facade
  grandstand: banked seating for spectators
  bridge: a bridge with its pillars
  tunnel: a tunnel's walls and roof
  pier: a pier or wharf
  fountain: a fountain
  tent: a tent
  tank: a storage tank
  wall: a free-standing outdoor wall
  fence: a fence
  railing: a railing along an edge
  guard_rail: a crash barrier
  other_barrier: another fixed barrier, such as concrete blocks
  mobile_barrier: cones and roadwork barriers

  # Street furniture
  pole: a pole that is none of the next three
  light_pole: the mast of a street light
  utility_pole: a pole that carries cables
  sign_frame: a gantry for signs
  street_light: the lamp of a street light
  traffic_light: a traffic light's box
  traffic_sign: the front of a traffic sign
  sign_back: the back of a traffic sign
  billboard: an advertising or shop sign
  trade_name: lettering on a facade
  banner: a printed cloth sign
  flag: a flag
  bench: a bench
  bike_rack: a bicycle stand
  cctv_camera: a surveillance camera
  fire_hydrant: a hydrant
  junction_box: a cable cabinet
  mailbox: a post box
  phone_booth: a telephone booth
  booth: a stall, kiosk or cubicle
  trash_can: a bin, indoors or out
  litter: loose rubbish

  # People and animals
  person: someone who is not riding
  bicyclist: someone on a bicycle
  motorcyclist: someone on a motorcycle
  other_rider: someone riding anything else
  bird: a bird
  ground_animal: any other animal

  # Vehicles
  car: a passenger car or SUV
  van: a van with one continuous body
  pickup: a pickup truck
  truck: a lorry or box truck
  trailer: a trailer
  caravan: a caravan or camper
  bus: a bus
  train: a train or tram
  motorcycle: a motorcycle or scooter
  auto_rickshaw: a three-wheeled taxi
  bicycle: a bicycle
  wheeled_slow: a pram, cart or wheelchair
  other_vehicle: a tractor, digger or other machine
  boat: a boat
  ship: a ship
  airplane: an aeroplane
  ego_vehicle: the vehicle that carries the camera
  car_mount: the camera's holder

  # The fabric of rooms
  indoor_wall: the wall of a room
  floor: a floor
  ceiling: a ceiling
  door: a door
  screen_door: a glass or mesh door, as of a shower
  window: a window
  column: a pillar
  stairs: a flight of steps
  stairway: a whole staircase
  step: a single step
  escalator: an escalator
  bannister: a handrail
  fireplace: a fireplace
  stage: a stage
  other_structure: any other fixed part of a room

  # Furniture
  bed: a bed
  cradle: a cot
  canopy: a canopy, as over a bed
  chair: a plain chair
  armchair: an upholstered chair
  swivel_chair: an office chair
  seat: a fixed seat, as in a theatre
  stool: a stool
  ottoman: a pouf
  sofa: a sofa
  table: a table
  coffee_table: a low table
  night_stand: a bedside table
  pool_table: a billiard table
  desk: a desk
  counter: a shop or reception counter
  countertop: a worktop
  kitchen_island: a free-standing kitchen unit
  bar: a bar's counter
  cabinet: a cupboard
  buffet: a sideboard
  wardrobe: a wardrobe
  chest_of_drawers: a dresser
  shelf: shelving
  bookcase: shelving for books
  display_case: a showcase
  pedestal: a base or stand
  other_furniture: any other furniture

  # Fittings and appliances
  toilet: a toilet
  sink: a sink
  bathtub: a bathtub
  shower: a shower's fittings
  radiator: a radiator
  refrigerator: a refrigerator
  stove: a cooker
  oven: a built-in oven
  microwave: a microwave oven
  hood: an exhaust hood
  dishwasher: a dishwasher
  washer: a washing machine
  lamp: a table, floor or hanging lamp
  chandelier: a chandelier
  sconce: a wall lamp
  light: a built-in light
  fan: a fan
  television: a television set
  computer: a computer
  monitor: a monitor
  crt_screen: a tube screen
  projection_screen: a screen to project on
  arcade_machine: a gaming machine
  conveyor_belt: a conveyor belt

  # Furnishings and small things
  curtain: a curtain
  shower_curtain: a shower curtain
  blind: a window blind
  rug: a rug or mat
  pillow: a bed pillow
  cushion: a cushion
  blanket: a blanket
  towel: a towel
  clothes: clothes that nobody is wearing
  mirror: a mirror
  painting: a framed picture
  poster: a poster
  bulletin_board: a notice board
  whiteboard: a whiteboard
  clock: a clock
  sculpture: a sculpture
  vase: a vase
  flowerpot: a plant's pot
  book: books
  paper: loose paper
  box: a box
  bag: a bag
  basket: a basket
  barrel: a barrel
  bottle: a bottle
  drinking_glass: a glass
  plate: a plate
  tray: a tray
  food: food
  toy: a toy
  ball: a ball
  other_prop: any other movable thing in a room

datasets:
  cityscapes:
    # The void category. Its classes are leftovers of every kind, so they teach nothing.
    unlabeled: ignore
    rectification border: ignore
    out of roi: ignore
    static: ignore
    dynamic: ignore
    ground: ignore
    ego vehicle: ego_vehicle

    road: [road, bike_lane, crosswalk_plain, zebra, marking_other, manhole, pothole, service_lane]  # RVC entry
    sidewalk: [sidewalk, curb, curb_cut, pedestrian_area, path]  # with its curb, and pedestrian zones
    parking: parking
    rail track: rail_track

    building: [building, house, skyscraper, tower, hovel, awning, grandstand, trade_name]  # with what is on the facade
    wall: wall
    fence: [fence, railing]
    guard rail: guard_rail
    bridge: bridge
    tunnel: tunnel

    pole: [pole, light_pole, utility_pole, sign_frame]  # the lamp on a mast is 'static'
    polegroup: ignore  # covers the background between the poles too
    traffic light: traffic_light
    traffic sign: traffic_sign  # the front only

    vegetation: [tree, palm, plant, flower]  # what grows upwards
    terrain: [grass, earth, field, land, sand]  # what lies flat
    sky: sky

    person: person
    rider: [bicyclist, motorcyclist, other_rider]
    car: [car, van]  # RVC entry
    truck: [truck, pickup]  # the policy counts pickups as trucks
    bus: bus
    caravan: caravan
    trailer: trailer
    train: train
    motorcycle: motorcycle
    bicycle: bicycle

  kitti: cityscapes

  wilddash:
    unlabeled: ignore
    overlay: ignore
    outofroi: ignore
    static: ignore
    dynamic: ignore
    ground: ignore
    egovehicle: [ego_vehicle, car_mount]

    # As the benchmark folds the final release: stripes, drains and pedestrian areas become road.
    road: [road, bike_lane, crosswalk_plain, zebra, manhole, pothole, service_lane, catch_basin, pedestrian_area]
    roadmarking: marking_other
    sidewalk: [sidewalk, curb, curb_cut, path]
    parking: parking
    railtrack: rail_track

    building: cityscapes/building
    wall: [wall, other_barrier]  # by the fold
    fence: cityscapes/fence
    guardrail: guard_rail
    bridge: bridge
    tunnel: tunnel

    pole: cityscapes/pole
    streetlight: street_light
    trafficlight: traffic_light
    trafficsign: traffic_sign
    billboard: billboard

    vegetation: cityscapes/vegetation
    terrain: [grass, earth, field, land]  # the fold makes sand void
    sky: sky  # RVC entry

    person: person
    rider: cityscapes/rider
    car: car
    van: van  # RVC entry
    pickup: pickup
    truck: truck
    bus: bus
    caravan: caravan
    trailer: trailer
    onrails: train
    motorcycle: [motorcycle, auto_rickshaw]  # by the fold
    bicycle: bicycle

  vistas:
    unlabeled: ignore
    ego-vehicle: ego_vehicle
    car-mount: car_mount

    road: road  # only what is left after the parts below
    bike-lane: bike_lane  # RVC entry
    service-lane: service_lane
    crosswalk-plain: crosswalk_plain
    crosswalk-zebra: zebra
    marking-general: marking_other
    manhole: manhole
    pothole: pothole  # RVC entry
    catch-basin: catch_basin
    parking: parking
    rail-track: rail_track
    sidewalk: [sidewalk, path]
    curb: curb
    curb-cut: curb_cut
    pedestrian-area: pedestrian_area

    building: [building, house, skyscraper, tower, hovel, awning, grandstand]
    bridge: bridge
    tunnel: tunnel
    wall: wall
    fence: [fence, railing]
    guard-rail: guard_rail
    other-barrier: [other_barrier, mobile_barrier]

    pole: [pole, light_pole]
    utility-pole: utility_pole
    traffic-sign-frame: sign_frame
    street-light: street_light  # without its mast
    traffic-light: traffic_light
    traffic-sign-front: traffic_sign
    traffic-sign-back: sign_back
    billboard: [billboard, trade_name]  # shop signs of any make
    banner: banner
    bench: bench
    bike-rack: bike_rack
    cctv-camera: cctv_camera
    fire-hydrant: fire_hydrant
    junction-box: junction_box
    mailbox: mailbox
    phone-booth: phone_booth
    trash-can: trash_can

    vegetation: [tree, palm, plant, flower]
    terrain: [grass, earth, field, land]
    sand: sand
    snow: snow
    mountain: [mountain, hill, rock]
    water: [water, sea, river, lake, waterfall, swimming_pool]
    sky: sky

    person: person
    bicyclist: bicyclist
    motorcyclist: motorcyclist
    other-rider: other_rider
    bird: bird
    ground-animal: ground_animal

    car: [car, van, pickup]  # pickups are cars here
    truck: truck
    bus: bus
    caravan: caravan
    trailer: trailer
    on-rails: train
    motorcycle: motorcycle
    bicycle: bicycle
    wheeled-slow: wheeled_slow
    other-vehicle: [other_vehicle, auto_rickshaw]
    boat: [boat, ship]

  # Labels come from the game's own objects, and there is no written policy, so more is guessed here than elsewhere.
  viper:
    unlabeled: ignore
    ambiguous: ignore

    road: [cityscapes/road, parking]  # RVC entry: with potholes. One surface in the game, parking included
    sidewalk: cityscapes/sidewalk
    railtrack: rail_track

    building: [building, house, skyscraper, tower, hovel, awning, grandstand, wall]  # a guess: there is no wall class
    fence: [fence, railing, guard_rail]
    mobilebarrier: mobile_barrier
    # A guess: the fixed things along a street that have no class of their own.
    infrastructure:
      [pole, light_pole, utility_pole, sign_frame, street_light, bridge, tunnel, junction_box, mailbox, phone_booth]
    trafficlight: traffic_light
    trafficsign: [traffic_sign, sign_back]  # whole objects, from either side
    billboard: billboard
    firehydrant: fire_hydrant
    chair: [chair, bench]  # outdoor seating
    trash: litter
    trashcan: trash_can

    tree: [tree, palm]
    vegetation: [plant, flower]
    terrain: [grass, earth, field, land, sand, mountain, hill, rock]  # the whole landscape
    sky: sky

    person: [person, bicyclist, motorcyclist, other_rider]  # there is no rider class
    animal: [ground_animal, bird]
    car: car
    van: van
    truck: [truck, pickup]  # RVC entry
    bus: bus
    trailer: trailer
    train: train
    motorcycle: motorcycle
    bicycle: bicycle
    boat: [boat, ship]
    plane: airplane

  # NYU40. Its three 'other' classes take what ADE20K names one by one.
  scannet:
    unannotated: ignore

    wall: indoor_wall
    floor: floor
    ceiling: ceiling
    door: [door, screen_door]
    window: window
    otherstructure:  # built-in appliances and lights count as structure
      [other_structure, column, stairs, stairway, step, escalator, bannister, railing, fireplace, stage, shower,
       stove, oven, hood, dishwasher, light]

    bed: bed
    chair: [chair, armchair, swivel_chair, seat]
    sofa: sofa
    table: [table, coffee_table]
    night stand: night_stand
    desk: desk
    counter: [counter, countertop, kitchen_island, bar]
    cabinet: [cabinet, buffet]
    dresser: chest_of_drawers
    shelves: shelf
    bookshelf: bookcase
    otherfurniture:  # bins, radiators and washing machines count as furniture
      [other_furniture, wardrobe, ottoman, bench, pool_table, cradle, display_case, pedestal, trash_can, radiator,
       washer]

    toilet: toilet
    sink: sink
    bathtub: bathtub
    refrigerator: refrigerator
    television: television
    lamp: [lamp, chandelier, sconce]

    curtain: curtain
    shower curtain: shower_curtain
    blinds: blind
    floor mat: rug
    pillow: [pillow, cushion]
    towel: towel
    clothes: clothes
    mirror: mirror
    picture: [painting, poster]
    whiteboard: whiteboard
    books: book
    paper: paper
    box: box
    bag: bag
    person: person
    otherprop:  # stools, computers and pot plants count as props
      [other_prop, stool, computer, monitor, crt_screen, projection_screen, microwave, fan, blanket, bulletin_board,
       clock, sculpture, vase, flowerpot, plant, flower, basket, bottle, drinking_glass, plate, tray, food, toy, ball]

  ade20k:
    other objects: ignore  # unlabelled pixels and thousands of rare classes alike

    # Outdoors
    road: cityscapes/road  # markings and covers are not drawn apart
    sidewalk: [sidewalk, curb, curb_cut, pedestrian_area]
    path: path
    runway: runway
    dirt track: dirt_track
    sky: sky
    tree: tree
    palm: palm
    plant: plant
    flower: flower
    grass: grass
    earth: earth
    field: field
    land: land
    sand: sand
    mountain: mountain
    hill: hill
    rock: rock
    water: water
    sea: sea
    river: river
    lake: lake
    waterfall: waterfall
    swimming pool: swimming_pool
    building: building
    house: house
    skyscraper: skyscraper
    tower: tower
    hovel: hovel
    awning: awning
    grandstand: grandstand
    bridge: bridge
    pier: pier
    fountain: fountain
    tent: tent
    tank: tank
    fence: fence
    railing: railing
    pole: [pole, utility_pole]
    streetlight: [street_light, light_pole]  # with its mast
    traffic light: traffic_light
    signboard: [billboard, traffic_sign, sign_back]  # signs of every kind
    trade name: trade_name
    flag: flag
    bench: bench
    booth: [booth, phone_booth]
    ashcan: trash_can

    # People, animals and vehicles
    person: [person, bicyclist, motorcyclist, other_rider]  # there is no rider class
    animal: [ground_animal, bird]
    car: car
    van: [van, pickup]  # pickups are vans here
    truck: [truck, trailer]  # RVC entry
    bus: bus
    minibike: motorcycle
    bicycle: bicycle
    boat: boat
    ship: ship
    airplane: airplane

    # The fabric of rooms
    wall: [indoor_wall, wall]  # inside and out
    floor: floor
    ceiling: ceiling
    door: door
    screen door: screen_door
    windowpane: window
    column: column
    stairs: stairs
    stairway: stairway
    step: step
    escalator: escalator
    bannister: bannister
    fireplace: fireplace
    stage: stage

    # Furniture
    bed: bed
    cradle: cradle
    canopy: canopy
    chair: chair
    armchair: armchair
    swivel chair: swivel_chair
    seat: seat
    stool: stool
    ottoman: ottoman
    sofa: sofa
    table: [table, night_stand]  # there is no class for bedside tables
    coffee table: coffee_table
    pool table: pool_table
    desk: desk
    counter: counter
    countertop: countertop
    kitchen island: kitchen_island
    bar: bar
    cabinet: cabinet
    buffet: buffet
    wardrobe: wardrobe
    chest of drawers: chest_of_drawers
    shelf: shelf
    bookcase: bookcase
    case: display_case
    base: pedestal

    # Fittings and appliances
    toilet: toilet
    sink: sink
    bathtub: bathtub
    shower: shower
    radiator: radiator
    refrigerator: refrigerator
    stove: stove
    oven: oven
    microwave: microwave
    hood: hood
    dishwasher: dishwasher
    washer: washer
    lamp: lamp
    chandelier: chandelier
    sconce: sconce
    light: light
    fan: fan
    television: television
    computer: computer
    monitor: monitor
    crt screen: crt_screen
    screen: projection_screen
    arcade machine: arcade_machine
    conveyer belt: conveyor_belt

    # Furnishings and small things
    curtain: [curtain, shower_curtain]
    blind: blind
    rug: rug
    pillow: pillow
    cushion: cushion
    blanket: blanket
    towel: towel
    apparel: clothes
    mirror: mirror
    painting: painting
    poster: poster
    bulletin board: bulletin_board
    clock: clock
    sculpture: sculpture
    vase: vase
    pot: flowerpot
    book: book
    box: box
    bag: bag
    basket: basket
    barrel: barrel
    bottle: bottle
    glass: drinking_glass
    plate: plate
    tray: tray
    food: food
    plaything: toy
    ball: ball
